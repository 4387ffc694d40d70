"""The walk through events that keeps the leaky states, which Numba compiles."""

import numpy as np

from stillgraph.compiling import compiled

# The state of an owner's events: the earliest time, the latest, and a count for each scale.
_FIRST, _NOW, COUNTS = range(3)
# The state of a column: the sum, the number and the time of its latest values, its extremes, a sum
# for each scale, and then the weight of each of those sums.
_TIED_SUM, _TIED_COUNT, _TIED_TIME, _LEAST, _MOST, SUMS = range(6)

Arrays = tuple[np.ndarray, ...]


@compiled
def walk(
    stream: Arrays,
    start: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    asked: Arrays,
    found: Arrays,
) -> None:
    """Fill the arrays of a `Reading`. The queries are a stream too, whose times are the cutoffs."""
    times, starts, values, rates = stream
    saved_events, saved_values, numbers, column = start
    queries, cutoffs, query_starts = asked
    counts, first, latest, sums, means, last, low, high = found
    columns, scales = values.shape[1], len(rates)
    of_events, of_values = np.empty(COUNTS + scales), np.empty((columns, SUMS + 2 * scales))
    decay = np.empty(scales)
    for owner in range(len(starts) - 1):
        if query_starts[owner] == query_starts[owner + 1]:
            continue
        _restore(of_events, of_values, saved_events, saved_values, numbers[owner], column)
        event = starts[owner]
        for place in range(query_starts[owner], query_starts[owner + 1]):
            end = event
            while end < starts[owner + 1] and times[end] < cutoffs[place]:
                end += 1
            if end > event:
                _add(of_events, of_values, times, values, event, end, rates, decay)
                event = end
            if np.isnan(of_events[_NOW]):
                continue
            query = queries[place]
            first[query], latest[query] = of_events[_FIRST], of_events[_NOW]
            for s in range(scales):
                age = cutoffs[place] - of_events[_NOW]
                decay[s] = np.exp(-age * rates[s]) if rates[s] else 1.0
                counts[query, s] = of_events[COUNTS + s] * decay[s]
            for c in range(columns):
                if np.isnan(of_values[c, _TIED_TIME]):
                    continue
                last[query, c] = of_values[c, _TIED_SUM] / of_values[c, _TIED_COUNT]
                low[query, c], high[query, c] = of_values[c, _LEAST], of_values[c, _MOST]
                for s in range(scales):
                    total, weight = of_values[c, SUMS + s], of_values[c, SUMS + scales + s]
                    sums[query, c, s] = total * decay[s]
                    means[query, c, s] = last[query, c] if weight < 1e-200 else total / weight


@compiled
def save(
    times: np.ndarray,
    values: np.ndarray,
    rates: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    saved_events: np.ndarray,
    saved_values: np.ndarray,
) -> None:
    """The events are runs of one length. Each leads from a state in `before` to one in `after`."""
    of_events, of_values = np.empty_like(saved_events[0]), np.empty_like(saved_values[0])
    length, decay = len(times) // len(after), np.empty(len(rates))
    for run in range(len(after)):
        _restore(of_events, of_values, saved_events, saved_values, before[run], 0)
        _add(of_events, of_values, times, values, run * length, (run + 1) * length, rates, decay)
        for entry in range(len(of_events)):
            saved_events[after[run], entry] = of_events[entry]
        for c in range(len(of_values)):
            for entry in range(of_values.shape[1]):
                saved_values[after[run], c, entry] = of_values[c, entry]


@compiled
def _restore(
    of_events: np.ndarray,
    of_values: np.ndarray,
    saved_events: np.ndarray,
    saved_values: np.ndarray,
    number: int,
    column: int,
) -> None:
    """The state -1 is that before any event."""
    for entry in range(len(of_events)):
        of_events[entry] = saved_events[number, entry] if number >= 0 else 0.0
    for c in range(len(of_values)):
        for entry in range(of_values.shape[1]):
            of_values[c, entry] = saved_values[number, column + c, entry] if number >= 0 else 0.0
    if number < 0:
        of_events[_NOW] = np.nan
        for c in range(len(of_values)):
            of_values[c, _TIED_TIME] = np.nan
            of_values[c, _LEAST], of_values[c, _MOST] = np.inf, -np.inf


@compiled
def _add(
    of_events: np.ndarray,
    of_values: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    start: int,
    end: int,
    rates: np.ndarray,
    decay: np.ndarray,
) -> None:
    """Add the events from `start` to before `end`. `decay` is only room to work in."""
    scales = len(rates)
    if np.isnan(of_events[_NOW]):
        of_events[_FIRST] = of_events[_NOW] = times[start]
    for event in range(start, end):
        now = times[event]
        for s in range(scales):
            decay[s] = np.exp((of_events[_NOW] - now) * rates[s]) if rates[s] else 1.0
            of_events[COUNTS + s] = of_events[COUNTS + s] * decay[s] + 1
        of_events[_NOW] = now
        for c in range(len(of_values)):
            value = values[event, c]
            known = not np.isnan(value)
            for s in range(scales):
                total, weight = np.uint64(SUMS + s), np.uint64(SUMS + scales + s)
                of_values[c, total] = of_values[c, total] * decay[s] + (value if known else 0.0)
                of_values[c, weight] = of_values[c, weight] * decay[s] + known
            if known:
                if of_values[c, _TIED_TIME] != now:
                    of_values[c, _TIED_SUM] = of_values[c, _TIED_COUNT] = 0
                    of_values[c, _TIED_TIME] = now
                of_values[c, _TIED_SUM] += value
                of_values[c, _TIED_COUNT] += 1
                of_values[c, _LEAST] = min(of_values[c, _LEAST], value)
                of_values[c, _MOST] = max(of_values[c, _MOST], value)
