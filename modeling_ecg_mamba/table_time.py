"""A table's time column: the rate, the gaps and the start that it implies."""

import math
import re
from datetime import UTC, datetime, time, timedelta
from typing import Any

import numpy as np

from .records import MIN_RATE
from .sources import Gaps, library, simplest

DAY = 86_400
UNIX_SECONDS = (946_684_800, 4_102_444_800)  # the years 2000 to 2100
TIME_NAME = re.compile(r".*(time|zeit|temps|tiempo|elapsed|date).*|ts?", re.IGNORECASE)
COUNT_NAME = re.compile(
    r"(sample|index|idx|row|no|n)s?[ _.#]*(no|number|index|id)?|unnamed: 0", re.IGNORECASE
)
AGREEMENT = 0.01  # between a stated rate and the times, since a recorder's clock is never exact


def clock_seconds(texts: Any, first: str) -> np.ndarray:
    """Seconds since `first`, for ISO 8601 times, or else for the clock that ends each text."""
    pandas = library("pandas")
    if re.match(r"\d{4}-\d\d-\d\d", first):
        iso = {"format": "ISO8601", "utc": True, "errors": "coerce"}
        moments = pandas.to_datetime(texts.str.strip().str.replace(",", "."), **iso)
        origin = pandas.to_datetime(first.replace(",", "."), **iso)
        return (moments - origin).dt.total_seconds().to_numpy()
    both = pandas.concat([pandas.Series([first]), texts]).str.replace(",", ".")
    parts = both.str.extract(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)").astype(float).to_numpy()
    seconds = np.nan_to_num(parts[:, 0]) * 3600 + parts[:, 1] * 60 + parts[:, 2]
    return seconds[1:] - seconds[0]


def clock_start(first: str) -> datetime | time | None:
    """A date in any order but ISO 8601's is ambiguous, and left out."""
    try:
        return datetime.fromisoformat(first)
    except ValueError:
        found = re.search(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)", first)
    parts = [float(part.replace(",", ".")) for part in found.groups()] if found else [0, 0, 0]
    return time_of_day(parts[0] * 3600 + parts[1] * 60 + parts[2])


def time_of_day(seconds: float) -> time | None:
    return (datetime.min + timedelta(seconds=seconds)).time() if 0 < seconds < DAY else None


class Timeline:
    """Takes a column's times in pieces, and keeps only its jumps."""

    def __init__(self, unit: float | None, wraps: bool = False) -> None:
        self.unit, self.wraps = unit, wraps  # the seconds in a unit; whether it starts anew daily
        self.rows, self.first, self.last = 0, math.nan, math.nan
        self.jumps: list[tuple[int, float]] = []
        self.limit = self.typical = self.jitter = math.nan
        self.span, self.batched = 0.0, False  # batched: many rows share a time

    def add(self, times: np.ndarray, lines: np.ndarray) -> None:
        if (unknown := np.isnan(times)).any():
            raise ValueError(f"Line {lines[unknown][0]} has values, but no valid time.")
        steps = np.diff(times, prepend=self.last if self.rows else times[0])
        if self.wraps:
            steps[steps < -DAY / 2] += DAY
        if (steps < 0).any():
            raise ValueError(f"The time runs backwards in line {lines[steps < 0][0]}.")
        if not self.rows:
            self.first = float(times[0])
            if len(forward := steps[steps > 0]):
                # Rounded times step unevenly, such as by 2 and 3 ms at 360 Hz.
                self.limit = 1.5 * np.percentile(forward, 90, method="lower")
                self.typical = float(np.mean(usual := forward[forward <= self.limit]))
                self.jitter = float(np.ptp(usual))
            self.batched = len(forward) < 0.95 * (len(times) - 1)
        if not self.batched and (repeated := steps[0 if self.rows else 1 :] == 0).any():
            raise ValueError(f"Line {lines[-len(repeated) :][repeated][0]} repeats a time.")
        jumps = np.flatnonzero(steps > self.limit)
        self.jumps += zip((self.rows + jumps).tolist(), steps[jumps].tolist(), strict=True)
        self.span += float(steps.sum())
        self.rows, self.last = self.rows + len(times), float(times[-1])

    def _seconds_per_unit(self) -> float | None:
        """The stated unit, or the only one that makes sense of the numbers."""
        if self.unit:
            return self.unit
        for unit in (1, 1e-3, 1e-6, 1e-9):
            if (
                UNIX_SECONDS[0] < self.first * unit < UNIX_SECONDS[1]
                and self.typical * unit < 1 / MIN_RATE
            ):
                return unit
        # Any other step might be a count of samples, or minutes.
        return (
            1 if 1 / 5000 <= self.typical <= 1 / MIN_RATE else 1e-9 if self.typical > 1e5 else None
        )

    def start(self) -> datetime | time | None:
        seconds = self.first * (self._seconds_per_unit() or 0)
        if UNIX_SECONDS[0] < seconds < UNIX_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
        return time_of_day(seconds)

    def rate_and_gaps(self, stated: float | None) -> tuple[float | None, Gaps]:
        if math.isnan(self.typical):
            return stated, Gaps([0], [0], self.rows)
        regular = self.span - sum(size for _, size in self.jumps)
        step, unit, rate = (
            regular / (self.rows - 1 - len(self.jumps)),
            self._seconds_per_unit(),
            stated,
        )
        if unit and not self.batched:
            measured = 1 / (step * unit)
            doubt = max(self.jitter, 1e-6 * step) * (1 + len(self.jumps)) ** 0.5 / regular
            rate = stated or simplest(measured, measured * doubt)
            if abs(rate / measured - 1) > max(AGREEMENT, doubt):
                raise ValueError(f"Its times step at {measured:.6g} Hz, not at {rate:g} Hz.")
        rows, frames, usual = [0], [0], self.typical if self.batched else step
        for row, size in self.jumps:
            frames.append(frames[-1] + row - rows[-1] + round((size - usual) / step))
            rows.append(row)
        return rate, Gaps(rows, frames, self.rows)
