"""The reasons for an answer's rows, if the request asks for them."""

from collections import defaultdict

import pandas as pd

from stillgraph.persistence.label_models import Prediction


def with_reasons(table: pd.DataFrame, prediction: Prediction) -> pd.DataFrame:
    """Each row gets its lines of `predict --explain`, as a list. A blank row has none."""
    trusted = table["id"][table["cause"].isna()] if "cause" in table else table["id"]
    reasons, by_id = prediction.reasons(), defaultdict(list)
    for reason in reasons[reasons["id"].isin(trusted)].to_dict("records"):
        by_id[reason.pop("id")].append(reason | {"output": str(reason["output"])})
    return table.assign(reasons=[by_id[name] for name in table["id"]])
