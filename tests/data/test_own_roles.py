"""Booleans, tags, words and labels, however they are written."""

import json
from dataclasses import asdict
from types import SimpleNamespace
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from stillgraph import StillgraphError, read_graph
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.words import words_of
from stillgraph.explain.columns import Source

EDGE = {"source": [0], "target": [1]}
BOOLEANS = [("True", "False"), ("TRUE", "FALSE"), ("yes", "No"), ("t", "f"), (1, 0), (True, False)]
TAGS = [["Art"], ["Food, drink", "Art"], ["Food, drink"], ["Art", "Tea"], ["Tea"]]
TAG_FLAGS = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 1], [0, 0, 1]]


def read(cells, name="v", like=None, **options):
    model = like and SimpleNamespace(encoding_=like)
    return read_graph(EDGE, {"id": range(len(cells)), name: cells}, like=model, **options)


@pytest.mark.parametrize("fitted", BOOLEANS)
def test_booleans_are_one_value_in_any_spelling(fitted):
    first = read([*fitted, fitted[0]])
    assert first.x.tolist() == [[1], [0], [1]]
    for yes, no in BOOLEANS:
        assert read([no, yes], like=first.encoding).x.tolist() == [[0], [1]]


def test_a_model_with_boolean_categories_takes_other_spellings():
    fitted = read(["True", "False", "TRUE"], categorical="v").encoding
    for yes, no in BOOLEANS:
        assert read([no, yes], like=fitted).x.tolist() == [[1, 0], [0, 1]]


def test_letters_that_are_codes_stay_apart():
    assert read(["F", "N", "T", "Y"]).x.shape[1] == 4
    fitted = read(["F", "M", "T"]).encoding
    assert read(["N", "Y", "M"], like=fitted).x.sum(dim=1).tolist() == [0, 0, 1]


def test_boolean_labels_keep_the_fitted_spelling():
    first = read(["True", "False", "TRUE", "false"], "label")
    assert first.y.tolist() == [1, 0, 1, 0]
    assert read(["yes", "no"], "label", like=first.encoding).classes == first.classes


def test_a_decomposed_accent_makes_no_second_category():
    data = read(["café", normalize("NFD", "café"), "tea"])
    assert data.x.tolist() == [[1, 0], [1, 0], [0, 1]]


def test_a_token_header_declares_categories():
    assert read([7, 9, 7, "X1"], "shelf:token").encoding.columns[0].categories == ("7", "9", "X1")
    assert read([7, 9, 7], "shelf:token", ignore="shelf").encoding.columns == ()
    assert read(["a b", "b c", "a"], "kind:token_seq").x.tolist() == [
        [1, 1, 0],
        [0, 1, 1],
        [1, 0, 0],
    ]


@pytest.mark.parametrize(
    "write", [list, np.array, json.dumps, repr, lambda t: str(np.array(t)), "; ".join, "|".join]
)
def test_lists_of_tags_as_labels_and_as_features(write):
    cells = list(map(write, TAGS))
    labels = read(cells, "label", problem="multilabel")
    assert (labels.classes, labels.y.tolist()) == (["Art", "Food, drink", "Tea"], TAG_FLAGS)
    features = read(cells)
    assert features.x.tolist() == TAG_FLAGS
    later = read([["Tea", "New"], "Food, drink"], like=features.encoding)
    assert later.x.tolist() == [[0, 0, 1], [0, 1, 0]]


def test_spaces_separate_labels_only_if_the_words_recur():
    assert read(["a", "a b", "b c", "c"], "label", problem="multilabel").classes == list("abc")
    whole = ["drama", "science fiction", "film noir"]
    assert read(whole, "label", problem="multilabel").classes == sorted(whole)


def test_a_town_with_its_country_is_a_category():
    assert (
        read(["Lyon, France", "Nice, France", "Bari, Italy"]).encoding.columns[0].role == "category"
    )


def test_a_row_for_each_node_and_label():
    rows = [(node, node / 2, tag) for node, tags in enumerate(TAGS) for tag in tags]
    long = pd.DataFrame(rows, columns=["id", "size", "label"])
    assert read_graph(EDGE, long, problem="multilabel").y.tolist() == TAG_FLAGS
    apart = [long[["id", "size"]].drop_duplicates(), long[["id", "label"]][::-1]]
    assert read_graph(EDGE, apart, problem="multilabel").y.tolist() == TAG_FLAGS
    with pytest.raises(StillgraphError, match="give each id one row"):
        read_graph(EDGE, long.assign(size=range(7)), problem="multilabel")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("किताब और कुत्ता", ["किताब", "और", "कुत्ता"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("天气很好, GPU 猫", ["gpu", "天气", "气很", "很好", "猫"]),
        ("がっこう", ["がっ", "っこ", "こう"]),
        ("กินข้าว", ["กิน", "นข้", "ข้า", "าว"]),
        ("Crème BRÛLÉE à Ёлка", ["creme", "brulee", "елка"]),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(text) == words_of(normalize("NFD", text)) == words


def test_text_with_no_spaces_is_free_text():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(["天气", "学校", "火车", "朋友", "音乐"], 5)) for _ in range(30)]
    data = read(texts)
    column = data.x[:, data.encoding.columns[0].categories.index("火车")]
    assert (column > 0).tolist() == ["火车" in text for text in texts]


def test_a_released_model_splits_words_as_it_did():
    texts = ["天气很好 ab", "天气很好 cd", "कमल ab cd"]
    then = TfidfVectorizer(strip_accents="unicode", sublinear_tf=True).fit(texts)
    words = {"categories": then.get_feature_names_out(), "weights": then.idf_, "kind": "words"}
    stored = asdict(read(texts).encoding) | {"columns": [{"name": "v", **words}]}
    found = read(texts, like=Encoding.from_json(stored)).x
    np.testing.assert_allclose(found, then.transform(texts).toarray(), rtol=1e-6)


@pytest.mark.parametrize(("cells", "doubtful"), [([-1, 0, 1], "-1"), (["?", "elm", "oak"], "?")])
def test_a_label_that_may_mean_none_is_refused_until_it_is_settled(cells, doubtful):
    with pytest.raises(StillgraphError, match=r"--unlabelled='.+' if .* --unlabelled=''"):
        read(cells, "label")
    assert read(cells, "label", unlabelled=doubtful).y.tolist() == [-1, 0, 1]
    assert read(cells, "label", unlabelled="").y.tolist() == [0, 1, 2]


def test_a_word_among_numbered_classes_is_no_label():
    assert read(["unknown", "1", "2"], "label").y.tolist() == [-1, 0, 1]


def test_two_columns_that_are_named_as_labels_are_refused():
    nodes = {"id": range(4), "label": list("aabb"), "class": list("xyxy")}
    with pytest.raises(StillgraphError, match=r"both 'label' and 'class' .* --label"):
        read_graph(EDGE, nodes)
    assert read_graph(EDGE, nodes, label="class").classes == ["x", "y"]


def test_a_row_of_sums_is_refused():
    with pytest.raises(StillgraphError, match="'Total' sums the others"):
        read_graph(EDGE, {"id": ["0", "1", "Total"], "size": [2, 3, 5]})


def test_the_index_of_a_filtered_frame_gets_no_note(caplog):
    edges = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 0]})
    read_graph(edges[edges.source != 1], {"id": range(3)})
    assert not caplog.text


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ([15123457, 12000001, 9000000], "15123457"),
        ([0.1234567, 0.2, 0.3], "0.1234567"),
        ([0, 3, 4, 11], "0"),
        ([17606593, 17e6, 18e6], "1.760659e+07"),
        ([7123456789, 1e9, 2e9], "7.123457e+09"),
    ],
)
def test_a_reason_shows_the_value_or_how_it_was_rounded(cells, shown):
    data = read(cells)
    source = Source(data.encoding.columns[0], np.array([0]))
    assert source.shown(data.x[0].numpy(), np.ones(1)) == shown
