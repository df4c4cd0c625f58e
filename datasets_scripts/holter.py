"""What the databases of long, annotated records share: whole records or segments, at any rate."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from modeling_ecg_mamba.records import check_rate

from .annotations import MARKS, Row, cut, resample
from .builder import ECGBuilder, record_files

OPTIONS: dict[str, dict[str, Any]] = {
    "seconds": {"type": float, "help": "cut the records into segments of this length"},
    "sampling_rate": {"type": float, "help": "resample the records"},
}


class HolterBuilder(ECGBuilder):
    ANNOTATORS: tuple[str, ...] = (".atr",)

    def __init__(
        self,
        headers: Mapping[str, Sequence[Path]],
        columns: dict[str, Any],
        seconds: float | None = None,
        sampling_rate: float | None = None,
        counts: Mapping[str, int] | None = None,
        **options: Any,
    ) -> None:
        """With `counts`, a split has that many segments, evenly spaced in each of its records."""
        if seconds is not None and not 0.1 <= seconds < np.inf:
            raise ValueError(f"seconds must be at least 0.1, not {seconds}.")
        self.seconds = seconds
        self.sampling_rate = None if sampling_rate is None else check_rate(sampling_rate)
        entries = {
            split: [
                (header, counts and len(range(i, counts[split], len(each))))
                for i, header in enumerate(each)
            ]
            for split, each in headers.items()
        }
        columns = {"start_seconds": datasets.Value("float64"), "beats": MARKS} | columns
        files = record_files((path for each in headers.values() for path in each), *self.ANNOTATORS)
        super().__init__(entries, columns, files, (seconds, sampling_rate, counts), **options)

    def whole(self, header: Path) -> Row:
        """The row of a whole record."""
        raise NotImplementedError

    def rows(self, entry: tuple[Path, int | None]) -> Iterator[Row]:
        header, count = entry
        row: Row = {"record_id": header.stem, "start_seconds": 0.0} | self.whole(header)
        if self.sampling_rate:
            row = resample(row, self.sampling_rate)
        if self.seconds is None:
            yield row
            return
        size, length = round(self.seconds * row["sampling_rate"]), row["signal"].shape[1]
        starts: Any = range(0, length - size + 1, size)
        if len(starts) < (count or 1):
            self.note(f"{header.stem} has room for {len(starts)} segments, not {count or 1}.")
        elif count is not None:
            starts = np.linspace(0, length - size, count, dtype=int).tolist()
        for start in starts:
            yield cut(row, start, start + size)
