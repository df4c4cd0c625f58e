"""WFDB records, through wfdb."""

import bisect
import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from .sources import Channel, Mark, Source, check_channel_count, library

SIGNAL_SUFFIXES = (".dat", ".mat")
# What often lies beside a record, under its name, and holds no annotations
OTHER_SUFFIXES = (*SIGNAL_SUFFIXES, ".edf", ".bdf", ".dcm", ".npy", ".npz", ".zip", ".xlsx", ".gz")


def header_lines(header: Path) -> list[str]:
    lines = (line.strip() for line in header.read_text("utf-8", "replace").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


@functools.lru_cache(maxsize=4)
def _listing(folder: Path, changed: int) -> dict[str, list[Path]]:
    by_stem = defaultdict(list)
    for path in sorted(folder.iterdir()):
        by_stem[path.stem].append(path)
    return by_stem


def namesakes(path: Path) -> list[Path]:
    """The files beside `path` that differ from it in their suffix alone, and itself."""
    return _listing(path.parent, path.parent.stat().st_mtime_ns).get(path.stem, [])


def _ends_like_annotations(path: Path) -> bool:
    if not path.is_file() or not (size := path.stat().st_size) or size % 2:
        return False
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return file.read() == b"\0\0"


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(f"A file of the record is missing: {error}") from error
    except IndexError as error:
        raise ValueError("The header is empty or truncated.") from error
    except (ValueError, RuntimeError, KeyError, OverflowError) as error:
        raise ValueError(f"The record is truncated or malformed: {error}") from error


class WFDBSource(Source):
    def __init__(self, header: Path) -> None:
        self.wfdb, self.header = library("wfdb"), header.absolute()
        first = next(iter(header_lines(header)), "")
        if (words := first.split())[1:] and words[1].isdecimal():  # before wfdb makes room
            check_channel_count(int(words[1]))
        with _plain_errors():
            fields = self.wfdb.read_header(self.header)
            joined = hasattr(fields, "segments")
            layout = self.wfdb.read_channel_header(self.header) if joined else fields
        if not layout or not layout.n_signals or fields.n_frames == 0:
            raise ValueError("The signal is empty: the header gives no channels or no samples.")
        check_channel_count(layout.n_signals)
        self.signal_files = {each.file_name for each in layout.signals}
        self.channels = [self._channel(each, joined) for each in layout.signals]
        # wfdb assumes 250 Hz where the record line stops short of the rate, and does not say so.
        self.frame_rate = fields.fs if first.startswith("{") or len(words) > 2 else None
        date, self.start = fields.base_date, fields.base_time
        if date and fields.base_time is not None:
            self.start = datetime.combine(date, fields.base_time)
        self.frames = fields.n_frames or self._length_on_disk()

    @staticmethod
    def _channel(signal: Any, joined: bool) -> Channel:
        channel = Channel(signal.name or "", signal.units, signal.samples_per_frame or 1)
        if joined or not signal.adc_gain:  # each segment has its own gain
            return channel
        return channel._replace(step=1 / signal.adc_gain, offset=-signal.baseline / signal.adc_gain)

    def _length_on_disk(self) -> int:
        def past_the_end(frame: int) -> bool:
            try:
                self.samples([0], frame, frame + 1)
            except ValueError:
                return True
            return False

        self.samples([0], 0, 1)
        return bisect.bisect_left(range(2**40), True, key=past_the_end)

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        with _plain_errors():
            span = {"start": start, "stop": stop, "channels": list(channels)}
            return list(
                self.wfdb.read_record(self.header, layout="expanded", **span).signals.values
            )

    def annotation_files(self) -> list[Path]:
        return [
            path
            for path in namesakes(self.header)
            if path.suffix.lower() not in OTHER_SUFFIXES
            and path.name not in self.signal_files
            and _ends_like_annotations(path)
        ]

    def marks(self) -> list[Mark]:
        found = []
        for path in self.annotation_files():
            with _plain_errors():
                marks = self.wfdb.read_annotations(path.with_suffix(""), annotator=path.suffix[1:])
            notes = ((note or "").split("\0")[0] for note in marks.aux_note)
            for sample, symbol, note in zip(
                marks.sample.tolist(), marks.symbol, notes, strict=True
            ):
                text = note if symbol == '"' else f"{symbol} {note}".strip()
                found.append(Mark(sample / (marks.fs or self.frame_rate), None, text))
        return sorted(found, key=lambda mark: mark.seconds)
