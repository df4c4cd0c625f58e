"""EDF, EDF+ and BDF, through edfio.

edfio keeps all that it has decoded, so it gets a few data records at a time, under their header.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .sources import BLOCK_SAMPLES, Channel, Gaps, Mark, Source, check_channel_count, library

UNKNOWN_DATE = date(1985, 1, 1)  # by EDF's convention
# EDF has no missing samples and only whole data records. This package's writer notes both.
MAKER, MISSING_NOTE, END_NOTE = "ecg-mamba", "lowest value: missing", "Recording ends"


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about what `EDFSource` checks itself
            yield
    except (ValueError, IndexError, ArithmeticError, UnboundLocalError) as error:
        raise ValueError(f"The EDF file is truncated or malformed: {error}") from error


class EDFSource(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file, _plain_errors():
            self.header = file.read(256)
            check_channel_count(count := int(self.header[252:]))
            self.header += file.read(256 * max(count, 0))
            self.format = "bdf" if self.header[0] == 255 else "edf"
            sizes = [int(self.header[256 + 216 * count + 8 * i :][:8]) for i in range(count)]
            self.record_bytes = sum(sizes) * (3 if self.format == "bdf" else 2)
            self.records = (path.stat().st_size - len(self.header)) // self.record_bytes
            claimed, self.duration = int(self.header[236:244]), float(self.header[244:252])
        if claimed > self.records or self.records < 1:  # -1 is a recording that was never closed
            raise ValueError(f"The file is truncated: it has {self.records} of {claimed} records.")
        self.records = claimed if claimed > 0 else self.records
        first = self._part(0, 1)
        if not first.signals or not self.duration > 0:
            raise ValueError("The file has no signals.")
        self.per_record = math.gcd(*(each.samples_per_data_record for each in first.signals))
        self.frame_rate = float(f"{self.per_record / self.duration:.12g}")
        self.origin = self._onset(first)
        with _plain_errors():
            self.channels = [self._channel(each) for each in first.signals]
            self.start = self._start()
        self.gaps = self._find_gaps()
        self.frames = self.gaps.total
        self.padded = MAKER.encode() in self.header[88:168]
        for mark in self._marks(self.records - 1, self.records) if self.padded else []:
            if mark.text == END_NOTE:
                self.frames = min(self.frames, round(mark.seconds * self.frame_rate))

    def _decode(self, content: bytes) -> Any:
        with _plain_errors():
            read = getattr(library("edfio"), f"read_{self.format}")
            return read(content, header_encoding="latin-1")

    def _records(self, first: int, stop: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(len(self.header) + first * self.record_bytes)
            return file.read((stop - first) * self.record_bytes)

    def _part(self, first: int, stop: int) -> Any:
        """Some data records as a file of their own, whose clock starts at the unknown date."""
        undated = self.header[:88] + b" " * 80 + b"01.01.8500.00.00" + self.header[184:]
        return self._decode(undated + self._records(first, stop))

    @staticmethod
    def _onset(part: Any) -> float:
        with _plain_errors():
            start = datetime.combine(part.startdate, part.starttime)
        return (start - datetime.combine(UNKNOWN_DATE, time())).total_seconds()

    def _start(self) -> datetime | time | None:
        edf = self._decode(self.header + self._records(0, 1))
        with contextlib.suppress(ValueError):  # the date is withheld
            if edf.startdate != UNKNOWN_DATE:
                return datetime.combine(edf.startdate, edf.starttime)
        return None if edf.starttime == time() else edf.starttime

    def _channel(self, signal: Any) -> Channel:
        ranges = (*signal.physical_range, *signal.digital_range)
        unit = signal.physical_dimension.replace("Â", "")  # what is left of UTF-8's µ
        per_frame = signal.samples_per_data_record // self.per_record
        if ranges[0] == ranges[1] or ranges[2] == ranges[3]:  # edfio then gives raw counts
            return Channel(signal.label, None, per_frame, 1.0)
        step = (ranges[1] - ranges[0]) / (ranges[3] - ranges[2])
        offset = ranges[0] - step * ranges[2]
        return Channel(signal.label, unit or None, per_frame, step, offset, ranges)

    def _batches(self) -> Iterator[tuple[int, int]]:
        size = max(1, 4 * BLOCK_SAMPLES // self.record_bytes)
        return ((i, min(i + size, self.records)) for i in range(0, self.records, size))

    def _find_gaps(self) -> Gaps:
        """Bisect a discontinuous file for the records that come late."""
        rows, frames, per_record = [0], [0], self.per_record

        def delay(record: int) -> int:
            late = self._onset(self._part(record, record + 1)) - self.origin
            return round(late / self.duration * per_record) - record * per_record

        def search(first: int, last: int, before: int, after: int) -> None:
            if after < before:
                raise ValueError("Its data records overlap in time.")
            if after > before and last == first + 1:
                rows.append(last * per_record)
                frames.append(last * per_record + after)
            elif after > before:
                middle = (first + last) // 2
                search(first, middle, before, between := delay(middle))
                search(middle, last, between, after)

        if self.header[195:197] == b"+D":
            search(0, self.records - 1, 0, delay(self.records - 1))
        return Gaps(rows, frames, self.records * per_record)

    def _stored(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        first, skipped = divmod(start, self.per_record)
        signals, found = self._part(first, -(-stop // self.per_record)).signals, []
        for i in channels:
            with _plain_errors():
                values, size = signals[i].data, self.channels[i].per_frame
            if signals[i].transducer_type == MISSING_NOTE:
                values = np.where(signals[i].digital == signals[i].digital_min, np.nan, values)
            found.append(values[skipped * size : (skipped + stop - start) * size])
        return found

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        return self.gaps.samples(partial(self._stored, channels), start, stop)

    def _marks(self, first: int, stop: int) -> list[Mark]:
        part = self._part(first, stop)
        shift = self._onset(part) - self.origin
        with _plain_errors():
            return [Mark(round(each.onset + shift, 7), *each[1:]) for each in part.annotations]

    def marks(self) -> list[Mark]:
        found = (mark for batch in self._batches() for mark in self._marks(*batch))
        kept = (mark for mark in found if not (self.padded and mark.text == END_NOTE))
        return sorted(kept, key=lambda mark: mark.seconds)
