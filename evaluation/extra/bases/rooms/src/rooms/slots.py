from dataclasses import dataclass


def minutes(clock):
    hours, rest = clock.split(":")
    return int(hours) * 60 + int(rest)


@dataclass(frozen=True, order=True)
class Slot:
    """From `start` up to but not including `end`, in minutes since midnight."""

    start: int
    end: int

    @classmethod
    def parse(cls, text):
        start, end = text.split("-")
        return cls(minutes(start), minutes(end))

    @property
    def length(self):
        return self.end - self.start

    def overlaps(self, other):
        return self.start < other.end and other.start < self.end
