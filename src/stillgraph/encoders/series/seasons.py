"""The cycles of a series, from its calendar and its autocorrelation."""

import numpy as np
from scipy import fft

from stillgraph.graph.series import Series

_MOST_COLUMNS = 500  # of nodes and channels, whose autocorrelations are averaged
_LEAST_PEAK, _LEAST_RISE = 0.1, 0.15  # of the autocorrelation, above 0 and above the dips beside it
_CHANCE = 3.5  # standard errors, below which a peak may be noise
_NEAR = 0.04  # a peak this close to a calendar's cycle is that cycle


def find_seasons(series: Series) -> list[int]:
    """Their lengths in steps, with the strongest first."""
    correlations = _autocorrelation(series.values[:, :, : series.channels])
    seasons = [cycle for cycle in series.clock.cycles if cycle <= 0.75 * series.steps]
    peak = _first_peak(correlations)
    peak = peak and _sharpened(peak, correlations[: 3 * series.steps // 4 + 2])
    if peak and not any(abs(peak - season) <= _NEAR * season for season in seasons):
        seasons.append(peak)
    return sorted(seasons, key=lambda season: -correlations[season])


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    """At each lag, of the columns less their linear trends. Gaps take no part."""
    steps, columns = len(values), values.reshape(len(values), -1)
    own = np.ma.masked_invalid(columns[:, :: columns.shape[1] // _MOST_COLUMNS + 1])
    times = np.ma.array(np.indices(own.shape)[0], mask=np.ma.getmaskarray(own))
    own, times = own - own.mean(axis=0), times - times.mean(axis=0)
    rest = own - times * ((own * times).sum(axis=0) / (times**2).sum(axis=0))
    rest = rest / np.ma.masked_less_equal(rest.std(axis=0), 1e-9 * own.std(axis=0).filled(0))

    def products(table: np.ndarray) -> np.ndarray:
        power = np.abs(fft.rfft(table, 2 * steps, axis=0)) ** 2
        return fft.irfft(power.sum(axis=1))[:steps]

    return products(rest.filled(0)) / np.maximum(products(~np.ma.getmaskarray(rest)), 1)


def _sharpened(peak: int, correlations: np.ndarray) -> int:
    """A broad peak may be a step or two off, which shows at its multiples."""
    reach = int(_NEAR * peak)
    lags = np.arange(peak - reach, min(peak + reach + 1, len(correlations)))
    multiples = np.arange(1, (len(correlations) - 1) // lags[-1] + 1)
    return int(lags[correlations[np.outer(lags, multiples)].mean(axis=1).argmax()])


def _first_peak(correlations: np.ndarray) -> int | None:
    """The shortest lag whose peak is nearly the highest, since its multiples have peaks too."""
    from scipy.signal import find_peaks  # slow to import

    steps = len(correlations)
    lags = np.arange(steps // 2 + 2)
    heights = np.maximum(_LEAST_PEAK, _CHANCE / np.sqrt(steps - lags))
    peaks, _ = find_peaks(correlations[lags], height=heights, prominence=_LEAST_RISE)
    if not len(peaks):
        return None
    return int(peaks[np.argmax(correlations[peaks] >= 0.8 * correlations[peaks].max())])
