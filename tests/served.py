"""Tables to fit on, and MLflow's own handling of a request, without a socket."""

import json

import numpy as np
import pandas as pd
from mlflow import pyfunc
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

WORDS = np.array([f"word{i}" for i in range(40)])


class Served:
    def __init__(self, folder):
        self.model = pyfunc.load_model(str(folder), suppress_warnings=True)

    def raw(self, body):
        schema = self.model.metadata.get_input_schema()
        return scoring_server.invocations(body, "application/json", self.model, schema).response

    def ask(self, params=None, **inputs):
        answer = self.raw(body(inputs, params))
        return pd.DataFrame(json.loads(answer, parse_constant=_refuse)["predictions"])

    def refusal(self, inputs, params=None):
        try:
            self.raw(body(inputs, params))
        except MlflowException as error:
            status, message = error.get_http_status_code(), error.message
        assert status == 400
        return message.rpartition("\nError: ")[2]


def _refuse(constant):
    raise AssertionError(f"{constant} is no JSON")


def body(inputs, params=None):
    """With sorted keys, as some clients write them."""

    def rows(frame):
        return json.loads(frame.to_json(orient="records", double_precision=15))

    whole = {"inputs": inputs} | ({"params": params} if params else {})
    return json.dumps(whole, default=rows, sort_keys=True)


def accounts(count=240, seed=0):
    """Nodes with every kind of column, and payments with a weight and two further columns."""
    rng = np.random.default_rng(seed)
    risky = rng.random(count) < 0.4
    nodes = pd.DataFrame(
        {
            "account": [f"a{i}" for i in range(count)],
            "age": np.where(rng.random(count) < 0.1, np.nan, rng.normal(40 - 9 * risky, 8).round()),
            "plan": rng.choice(["free", "paid", "trial"], count),
            "opened": (np.datetime64("2024-01-01") + rng.integers(0, 400, count)).astype(str),
            "about": [" ".join(rng.choice(WORDS[12 * r : 28 + 12 * r], 6)) for r in risky],
            "label": np.where(risky, "risky", "fine"),
        }
    )
    pairs = rng.integers(0, count, (2, 5 * count))
    pairs = pairs[:, (risky[pairs[0]] == risky[pairs[1]]) | (rng.random(5 * count) < 0.3)]
    edges = pd.DataFrame(nodes.account.to_numpy()[pairs.T], columns=["payer", "payee"])
    edges["weight"] = rng.integers(1, 4, len(edges))
    edges["amount"] = rng.lognormal(2 + risky[pairs[0]]).round(2)
    edges["channel"] = rng.choice(["card", "wire"], len(edges))
    return nodes, edges


def split_off(nodes, edges, count):
    """The earlier nodes and edges, and the last nodes with their edges and two between others."""
    new = nodes.account.iloc[-count:]
    late = (edges.payer.isin(new) | edges.payee.isin(new)).to_numpy(copy=True)
    late[np.flatnonzero(~late)[:2]] = True
    return (nodes[:-count], edges[~late]), (nodes[-count:].drop(columns="label"), edges[late])


def check_same(answer, expected, tolerance=1e-5):
    answer, expected = (
        answer.drop(columns="notes", errors="ignore"),
        expected.reset_index(drop=True),
    )
    pd.testing.assert_frame_equal(answer, expected, check_dtype=False, atol=tolerance)
