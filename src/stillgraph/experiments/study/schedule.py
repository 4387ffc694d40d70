"""Which earlier trials each trial may look at. Its position alone decides that, and never what
happens to have finished, so the number of workers and their timing change no trial."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    splits: int
    blind: int | None  # how many trials come before each split's own, if there are such
    batch: int  # this many trials in a row see nothing of each other's scores
    follows_scores: bool  # whether the sampler does
    prunes: bool

    def owner(self, number: int) -> int | None:
        """The only split that may use this trial, or None if all may. The splits take turns."""
        if self.blind is None or number < self.blind:
            return None
        return (number - self.blind) % self.splits

    def batch_start(self, number: int) -> int:
        first = self.blind if self.blind is not None and number >= self.blind else 0
        return number - (number - first) % self.batch

    def related(self, number: int) -> list[int]:
        """The earlier trials that serve all the splits that this one serves."""
        owner = self.owner(number)
        return [n for n in range(number) if self.owner(n) in (None, owner)]

    def needs(self, number: int) -> list[int]:
        """The trials whose outcomes steer this one or prune it, and so must finish first."""
        steered = self.follows_scores and (self.blind is None or number >= self.blind)
        if not steered and not self.prunes:
            return []
        start = self.batch_start(number)
        return [n for n in self.related(number) if n < start]
