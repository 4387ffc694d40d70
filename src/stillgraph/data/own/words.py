"""Free text as TF-IDF features."""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import TfidfVectorizer

_LEAST_WORDS = 3  # in a typical text; names and codes have fewer
_MOST_WORDS, _MOST_VALUES = 4096, 50_000_000  # in the vocabulary, and in all rows' features


def is_free_text(texts: list[str]) -> bool:
    return np.median([len(text.split()) for text in texts]) >= _LEAST_WORDS


def vocabulary(texts: np.ndarray) -> dict[str, float]:
    """The commonest words that several rows share, each with its inverse document frequency."""
    most = int(np.clip(_MOST_VALUES // len(texts), 1, _MOST_WORDS))
    try:
        found = _vectoriser(min_df=2, max_features=most).fit(texts)
    except ValueError:  # there is no such word
        return {}
    return dict(zip(found.get_feature_names_out().tolist(), found.idf_.tolist(), strict=True))


def tf_idf(texts: np.ndarray, words: tuple[str, ...], weights: tuple[float, ...]) -> sp.csr_array:
    """[rows, words], with rows of length 1, or 0 where a text has none of the words."""
    vectoriser = _vectoriser(vocabulary=words)
    vectoriser.idf_ = np.array(weights)
    return sp.csr_array(vectoriser.transform(texts))


def _vectoriser(**settings: object) -> "TfidfVectorizer":
    from sklearn.feature_extraction.text import TfidfVectorizer  # few tables need it

    return TfidfVectorizer(strip_accents="unicode", sublinear_tf=True, **settings)
