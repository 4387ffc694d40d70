"""Free text as TF-IDF features."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np
import regex
import scipy.sparse as sp

from stillgraph.migrations import RELEASED_WORDS

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import TfidfVectorizer

_LEAST_WORDS = 3  # in a typical text; names and codes have fewer
_PROBED = 10_000  # texts
_MOST_WORDS, _MOST_VALUES = 4096, 50_000_000  # in the vocabulary, and in all rows' features
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_CHARACTER = regex.compile(rf"(?=\p{{L}}){_UNSPACED}\p{{M}}*")  # with its vowel signs
_RUN = regex.compile(rf"((?:{_CHARACTER.pattern})+)")
_WORD = regex.compile(r"\w\w+|\p{Hangul}")  # unlike that of `re`, this \w takes vowel signs
_ASCII_WORD = re.compile(r"\w\w+")  # the same, and faster
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{M}+")


def words_of(text: str) -> list[str]:
    """In lower case and without accents. Scripts with no spaces give pairs of characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    parts = _RUN.split(normalize("NFC", _ACCENTS.sub("", normalize("NFKD", text.lower()))))
    words = _WORD.findall(" ".join(parts[::2]))
    for run in parts[1::2]:
        words += [first + second for first, second in pairwise(_CHARACTER.findall(run))] or [run]
    return words


def is_free_text(texts: list[str]) -> bool:
    """Where a script has no spaces, three characters count as a further word."""
    counts = [len(text.split()) + len(_CHARACTER.findall(text)) // 3 for text in texts[:_PROBED]]
    return bool(np.median(counts) >= _LEAST_WORDS)


def vocabulary(texts: np.ndarray) -> dict[str, float]:
    """The commonest words that several rows share, each with its inverse document frequency."""
    most = int(np.clip(_MOST_VALUES // len(texts), 1, _MOST_WORDS))
    try:
        found = _vectoriser(analyzer=words_of, min_df=2, max_features=most).fit(texts)
    except ValueError:  # there is no such word
        return {}
    return dict(zip(found.get_feature_names_out().tolist(), found.idf_.tolist(), strict=True))


def tf_idf(
    texts: np.ndarray, words: tuple[str, ...], weights: tuple[float, ...], any_script: bool
) -> sp.csr_array:
    """[rows, words], with rows of length 1, or 0 where a text has none of the words."""
    splitting = {"analyzer": words_of} if any_script else RELEASED_WORDS
    vectoriser = _vectoriser(vocabulary=words, **splitting)
    vectoriser.idf_ = np.array(weights)
    return sp.csr_array(vectoriser.transform(texts))


def _vectoriser(**settings: object) -> "TfidfVectorizer":
    from sklearn.feature_extraction.text import TfidfVectorizer  # few tables need it

    return TfidfVectorizer(sublinear_tf=True, **settings)
