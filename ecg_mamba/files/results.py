"""A signal to write, as a source: a record in memory, or a file with its ECG replaced."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.reading import ECG, ECGFile
from modeling_ecg_mamba.records import as_record, runs
from modeling_ecg_mamba.sources import ArraySource, Channel, Mark, Source

BEYOND_REPAIR = "beyond repair"


class Stretch(NamedTuple):
    """Of one lead, in its samples."""

    start: int
    stop: int
    lead: int


class Result(Source, ECG):
    """`base` with other values in its `rows`, which are the ECG."""

    stretches: list[Stretch] | None = None  # that are beyond repair, if the denoiser tells

    def __init__(self, base: Source, rows: list[int], rate: float, leads: list[str] | None) -> None:
        self.base, self.rows, self.sampling_rate, self.leads = base, rows, rate, leads
        self.frames, self.frame_rate, self.start = base.frames, base.frame_rate, base.start
        self.channels, self.per_frame = list(base.channels), base.channels[rows[0]].per_frame
        for row, name in zip(rows, leads or [""] * len(rows), strict=True):
            self.channels[row] = Channel(name, "mV", self.per_frame)
        self.shape = len(rows), self.frames * self.per_frame

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        leads = self.signal(start * self.per_frame, stop * self.per_frame)
        found = dict(zip(self.rows, leads, strict=True))
        if others := [i for i in channels if i not in found]:
            found |= zip(others, self.base.samples(others, start, stop), strict=True)
        return [found[i] for i in channels]

    def all_blocks(self, multiple: int = 1) -> Iterator[list[np.ndarray]]:
        everything = range(len(self.channels))
        return (self.samples(everything, *block) for block in self.blocks(0, self.frames, multiple))

    def extremes(self) -> list[tuple[float, float, bool]]:
        """Each channel's lowest and highest value, or 0, and whether it has missing samples."""
        found = np.array(
            [
                [
                    (np.fmin.reduce(each), np.fmax.reduce(each), np.isnan(each).any())
                    for each in block
                ]
                for block in self.all_blocks()
            ],
            float,
        )
        if np.isinf(found).any():
            raise ValueError("A channel holds infinite values.")
        low, high = np.fmin.reduce(found[..., 0]), np.fmax.reduce(found[..., 1])
        gaps = found[..., 2].max(0) > 0
        return list(zip(np.nan_to_num(low), np.nan_to_num(high), gaps.tolist(), strict=True))

    def mark_beyond_repair(self, flags: np.ndarray, offset: int) -> None:
        """Take the flags of the samples from `offset` on. A stretch may go on from before."""
        self.stretches = found = self.stretches or []
        open_ends = {each.lead: i for i, each in enumerate(found) if each.stop == offset}
        for lead, own in enumerate(flags):
            for start, stop in (runs(own) + offset).tolist():
                if start == offset and lead in open_ends:
                    found[open_ends[lead]] = found[open_ends[lead]]._replace(stop=stop)
                else:
                    found.append(Stretch(start, stop, lead))

    def read(self, start: int = 0, stop: int | None = None) -> Record:
        record = super().read(start, stop)
        if self.stretches is not None:
            record["beyond_repair"] = np.zeros(record["signal"].shape, bool)
            for first, last, lead in self.stretches:
                record["beyond_repair"][lead, max(0, first - start) : max(0, last - start)] = True
        return record

    def marks(self) -> list[Mark]:
        rate, names = self.sampling_rate, self.lead_names
        own = [
            Mark(start / rate, (stop - start) / rate, f"{BEYOND_REPAIR}: {names[lead]}")
            for start, stop, lead in self.stretches or []
        ]
        return sorted([*self.base.marks(), *own], key=lambda mark: mark.seconds)


class RecordResult(Result):
    def __init__(self, record: Record) -> None:
        checked = as_record(record)
        self.values, rate = checked["signal"], checked["sampling_rate"]
        base = ArraySource(self.values, [Channel("", "mV")] * len(self.values), rate)
        super().__init__(base, list(range(len(self.values))), rate, checked["leads"])
        if (flags := record.get("beyond_repair")) is not None:
            if np.shape(flags) != self.shape:
                raise ValueError("The record's 'beyond_repair' differs in shape from its signal.")
            self.mark_beyond_repair(np.asarray(flags, bool), 0)

    def signal(self, start: int, stop: int) -> np.ndarray:
        return self.values[:, start:stop]


class DenoisedFile(Result):
    """Collects a file's denoised parts, in order. A large one waits on disk, in `folder`."""

    def __init__(self, ecg: ECGFile, folder: Path) -> None:
        super().__init__(ecg.source, ecg.rows, ecg.sampling_rate, ecg.leads)
        self.spool = self.spool_file(str(folder))
        self.length = 0

    def append(self, part: Record, kept: slice) -> None:
        self.spool.write(np.ascontiguousarray(part["signal"][:, kept].T).data)
        if "beyond_repair" in part:
            self.mark_beyond_repair(part["beyond_repair"][:, kept], self.length)
        self.length += kept.stop - kept.start

    def signal(self, start: int, stop: int) -> np.ndarray:
        step = 4 * len(self.rows)
        self.spool.seek(start * step)
        return (
            np.frombuffer(self.spool.read((stop - start) * step), "f4")
            .reshape(stop - start, -1)
            .T.copy()
        )
