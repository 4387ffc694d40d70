"""The regular times of a series."""

from dataclasses import dataclass
from typing import Self

import numpy as np

DAY = 86_400  # seconds
_YEAR = 365.25 * DAY
_WORDS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60}


@dataclass(frozen=True)
class Clock:
    """Tick 0 is at `anchor`, and each later one a `step` further. Dates are seconds since 1970."""

    unit: str = "number"  # of the step; or "second", "weekday" or "month"
    anchor: float = 0.0
    step: float = 1.0
    day: int = 1  # of the month, if the steps are months; 31 is the last
    local: bool = False  # whether it follows the wall clock, and so daylight saving
    offset: int | None = None  # seconds east of UTC, if the times state a zone

    @classmethod
    def through(cls, times: np.ndarray, dates: bool) -> Self:
        """The clock that most of these sorted, distinct times keep. There are at least two."""
        step, anchor = _usual_step(times)
        if not dates:
            return cls("number", anchor, step)
        days = _days(times)
        if step >= 28 * DAY:
            months, of_month = days.astype("M8[M]"), _day_of_month(days)
            last = (days + 1).astype("M8[M]") != months
            day = 31 if last.mean() > 0.5 else int(np.bincount(of_month).argmax())
            if (kept := last if day == 31 else of_month == day).mean() > 0.5:
                count, _ = _usual_step(np.unique(months).astype(np.float64))
                return cls("month", float(times[kept][0]), count, day)
        if step == DAY and days[-1] - days[0] >= np.timedelta64(21) and np.is_busday(days).all():
            return cls("weekday", anchor)
        return cls("second", anchor, step)

    @property
    def dates(self) -> bool:
        return self.unit != "number"

    def times(self, ticks: np.ndarray) -> np.ndarray:
        if self.unit in ("number", "second"):
            return self.anchor + ticks * self.step
        first = _days(np.array(self.anchor))
        if self.unit == "weekday":
            days = np.busday_offset(first, ticks)
        else:
            months = first.astype("M8[M]") + ticks * int(self.step)
            days = np.minimum(months.astype("M8[D]") + self.day, (months + 1).astype("M8[D]")) - 1
        return days.astype(np.int64) * DAY + self.anchor % DAY

    def ticks(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each time's nearest tick, and whether it lies on it."""
        if self.unit == "weekday":
            exact = np.busday_count(_days(np.array(self.anchor)), _days(times + 3600))
        else:
            exact = (times - self.anchor) / (
                self.step * (_YEAR / 12 if self.unit == "month" else 1)
            )
        ticks = np.round(exact).astype(np.int64)
        # Local midnights that are written in UTC move by an hour with daylight saving.
        slack = 3600 if self.dates and self.seconds >= DAY else 1e-3 * self.step
        return ticks, np.abs(self.times(ticks) - times) <= slack

    @property
    def seconds(self) -> float:
        """The usual length of a step, if the times are dates."""
        return self.step * {"weekday": DAY, "month": _YEAR / 12}.get(self.unit, 1)

    @property
    def cycles(self) -> list[int]:
        """The steps in a day, a week and a year, where those are whole numbers."""
        if self.unit in ("number", "weekday"):
            return [5, 260] if self.dates else []
        lengths = [_YEAR] if self.unit == "month" else [DAY, 7 * DAY, 364 * DAY]
        counts = [length / self.seconds for length in lengths]
        return [
            round(count) for count in counts if count > 1.5 and abs(count - round(count)) < 1e-6
        ]

    def calendar(self, ticks: np.ndarray) -> np.ndarray:
        """[ticks, columns]: those of the time of day, the weekday and the day of the month that
        the steps are short enough to show."""
        columns = [np.empty((len(ticks), 0))]
        if self.dates and self.seconds < 7 * DAY:
            times = self.times(ticks)
            weekday = (times // DAY + 3) % 7
            last = times % DAY / DAY if self.seconds < DAY else _day_of_month(_days(times)) / 31
            columns += [weekday / 7, weekday >= 5, last]
        return np.column_stack(columns)

    def shown(self, ticks: np.ndarray) -> np.ndarray:
        """As numbers, or as text in the form of ISO 8601."""
        times = self.times(ticks)
        if not self.dates:
            whole = self.anchor % 1 == self.step % 1 == 0
            return (
                times.astype(np.int64) if whole else np.array([float(f"{t:.15g}") for t in times])
            )
        times = times + (0 if self.local else self.offset or 0)
        moments = np.round(1000 * times).astype("M8[ms]")
        if self.seconds >= DAY and self.anchor % DAY == 0 and (self.local or not self.offset):
            return moments.astype("M8[D]").astype(str).astype(object)
        texts = moments.astype("M8[ms]" if self.step % 1 else "M8[s]").astype(str)
        zone = ""
        if self.offset is not None:
            hours, minutes = divmod(abs(self.offset) // 60, 60)
            zone = f"{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"
        return np.array([text.replace("T", " ") + zone for text in texts], object)

    def __str__(self) -> str:
        """The step, such as `15 minutes`."""
        if not self.dates:
            return f"{self.step:g}"
        count, word = self.step, self.unit
        if self.unit == "second":
            word = next((name for name, size in _WORDS.items() if self.step % size == 0), word)
            count = self.step / _WORDS.get(word, 1)
        return f"{count:g} {word}{'s' * (count != 1)}"


def _usual_step(times: np.ndarray) -> tuple[float, float]:
    """The shortest difference that is common, and a time that it follows."""
    differences = np.diff(times)
    rounded = np.round(differences, 8 - int(np.log10(np.median(differences))))
    steps, first, counts = np.unique(rounded, return_index=True, return_counts=True)
    usual = np.argmax(2 * counts > counts.max())
    return float(steps[usual]), float(times[first[usual]])


def _days(times: np.ndarray) -> np.ndarray:
    return (times // DAY).astype(np.int64).astype("M8[D]")


def _day_of_month(days: np.ndarray) -> np.ndarray:
    return (days - days.astype("M8[M]")).astype(np.int64) + 1
