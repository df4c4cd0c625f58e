"""What a file of any format offers: channels whose samples are read a stretch at a time."""

import importlib
import math
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .records import MAX_CHANNELS

MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "μv": 1e-3, "nv": 1e-6}
MILLIVOLTS |= {"volt": 1e3, "millivolt": 1.0, "microvolt": 1e-3, "nanovolt": 1e-6}
BLOCK_SAMPLES = 2**20  # that are decoded or encoded at once


class Channel(NamedTuple):
    name: str
    unit: str | None
    per_frame: int = 1
    step: float | None = None  # its values are `offset` and whole steps, if the file says so
    offset: float = 0.0
    edf_ranges: tuple[float, float, int, int] | None = None  # physical, then digital


class Mark(NamedTuple):
    seconds: float
    duration: float | None
    text: str


class Source:
    """Time passes in frames, and each channel has a whole number of samples in a frame."""

    format = "wfdb"  # that it is written in by default
    channels: list[Channel]
    frames: int
    frame_rate: float | None  # None where the file does not say
    start: datetime | time | None = None

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        """Some channels' values, in their own units, over a range of frames."""
        raise NotImplementedError

    def marks(self) -> list[Mark]:
        return []

    def annotation_files(self) -> list[Path]:
        """WFDB's, which are better copied than rebuilt from `marks`."""
        return []

    def spool_file(self, folder: str | None = None) -> Any:
        """A nameless file that lasts as long as this source, and stays in memory while small."""
        file = tempfile.SpooledTemporaryFile(8 * BLOCK_SAMPLES, dir=folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def blocks(self, start: int, stop: int, multiple: int = 1) -> Iterator[tuple[int, int]]:
        """Ranges of frames that are small enough to hold in memory."""
        width = multiple * sum(channel.per_frame for channel in self.channels)
        size = multiple * max(1, BLOCK_SAMPLES // width)
        return ((first, min(first + size, stop)) for first in range(start, stop, size))


class ArraySource(Source):
    """Of (channels, time) in memory."""

    def __init__(self, values: np.ndarray, channels: list[Channel], rate: float | None) -> None:
        self.values, self.channels, self.frame_rate = values, channels, rate
        self.frames = values.shape[1]

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        return [self.values[i, start:stop] for i in channels]


class Gaps:
    """Where stored frames lie in time. A run starts at stored frame `rows[i]`, at `frames[i]`."""

    def __init__(self, rows: Sequence[int], frames: Sequence[int], stored: int) -> None:
        self.rows, self.frames = np.array([*rows, stored]), np.array(frames)
        self.total = int(frames[-1] + stored - rows[-1])

    def samples(
        self, read: Callable[[int, int], list[np.ndarray]], start: int, stop: int
    ) -> list[np.ndarray]:
        """What `read` gives for a range of stored frames, with NaN in the gaps."""
        if len(self.frames) == 1:
            return read(start, stop)
        wanted = np.arange(start, stop)
        run = self.frames.searchsorted(wanted, "right") - 1
        rows = self.rows[run] + wanted - self.frames[run]
        stored = rows < self.rows[run + 1]
        first, last = (int(each) for each in rows[stored][[0, -1]]) if stored.any() else (0, 0)
        filled = []
        for values in read(first, last + 1):
            by_frame = values.reshape(last + 1 - first, -1)
            filled.append(np.full((len(wanted), by_frame.shape[1]), np.nan))
            filled[-1][stored] = by_frame[rows[stored] - first]
        return [each.ravel() for each in filled]


def millivolts(unit: str | None) -> float | None:
    """The mV in one `unit`, or None if it is no voltage."""
    return MILLIVOLTS.get((unit or "").strip().casefold().removesuffix("s"))


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise ValueError(f"It has {count:,} channels, and the limit is {MAX_CHANNELS}.")


def simplest(value: float, tolerance: float) -> float:
    """The number with the fewest decimals within `tolerance` of `value`."""
    candidates = (round(value, digits) for digits in range(13))
    return next(
        (each for each in candidates if math.isclose(each, value, abs_tol=tolerance)), value
    )


def library(name: str) -> Any:
    """A format's library. A model loaded from the Hub needs it for paths alone."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(
            f"Reading this file needs {name}: install it, or pass a record."
        ) from error
