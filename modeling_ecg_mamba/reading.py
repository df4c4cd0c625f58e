"""Opens a file of any format as its ECG channels, in mV."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .leads import ecg_channels, standard_lead
from .records import (
    MAX_IN_MEMORY,
    UNIT_SECONDS,
    Record,
    agree,
    as_record,
    check_length,
    check_millivolts,
    check_rate,
    check_values,
    unit_stretches,
)
from .source_dicom import DICOMSource
from .source_edf import EDFSource
from .source_numpy import NumPySource
from .source_table import TableSource
from .source_wfdb import SIGNAL_SUFFIXES, WFDBSource, header_lines
from .sources import BLOCK_SAMPLES, Channel, Source, millivolts

FORMATS: dict[str, Any] = {
    ".hea": WFDBSource,
    **dict.fromkeys((".edf", ".bdf", ".rec"), EDFSource),
    **dict.fromkeys((".dcm", ".dicom"), DICOMSource),
    **dict.fromkeys((".npy", ".npz"), NumPySource),
    **dict.fromkeys((".csv", ".tsv", ".txt"), TableSource),
}
# Text that lies among records: a database's own files, and the annotations of a table
_NO_RECORD = re.compile(
    r"(licen[cs]e|readme|changelog|sha256sums|.*_changelog.*).*|.*\.annotations\.csv"
    r"|(labels|ludb|ptbxl_database|scp_statements|record_list|machine_measurements.*)\.csv",
    re.IGNORECASE,
)


def record_path(path: str | os.PathLike[str]) -> Path:
    """The file to open. A WFDB record may also be named by its signal file or its stem."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise ValueError("This is a folder: name a file in it.")
    stem = given.stem if given.suffix in SIGNAL_SUFFIXES else given.name
    for each in (given, given.with_name(f"{stem}.hea")):
        if each.suffix.lower() in FORMATS and each.is_file():
            return each
    if given.exists():
        raise ValueError(f"It has no header {stem}.hea, and is none of {', '.join(FORMATS)}.")
    raise FileNotFoundError("No such record.")


def find_records(folder: str | os.PathLike[str], suffixes: Collection[str] = FORMATS) -> list[Path]:
    """The records in and below a folder, without hidden files and the parts of other records."""
    top = Path(folder).expanduser()
    found = [
        path
        for path in sorted(top.rglob("*"))
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(top).parts)
        and not (FORMATS[path.suffix.lower()] is TableSource and _NO_RECORD.fullmatch(path.name))
        and not path.is_dir()
    ]
    segments: set[Path] = set()
    for header in (path for path in found if path.suffix == ".hea" and path.is_file()):
        with contextlib.suppress(OSError):  # `read` will report it
            lines = header_lines(header)
            if lines and "/" in lines[0].split()[0]:
                segments.update(header.parent / f"{line.split()[0]}.hea" for line in lines[1:])
    return [path for path in found if path not in segments]


@contextlib.contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Start an error's message with the file that it is about."""
    try:
        yield
    except (ValueError, OSError) as error:
        if str(error).startswith(f"{path}: "):
            raise
        kind = type(error) if isinstance(error, OSError) else ValueError
        raise kind(f"{path}: {error}") from error


def _scale(channel: Channel, given: str | None) -> float:
    own, lead = (
        millivolts(channel.unit),
        f"Channel {channel.name}" if channel.name else "The signal",
    )
    if given is None:
        if own is None:
            stated = f"'s unit is {channel.unit!r}" if channel.unit else " has no unit"
            raise ValueError(f"{lead}{stated}: pass units= as V, mV or uV.")
        return own
    if (scale := millivolts(given)) is None:
        raise ValueError(f"The units must be V, mV or uV, not {given!r}.")
    if own not in (None, scale):
        raise ValueError(f"{lead}'s unit is {channel.unit}, but {given} was given.")
    return scale


def _names(own: list[str], given: Sequence[str] | None) -> list[str] | None:
    """Given names may say which lead an "ECG" is, but not rename a standard lead."""
    if given is None:
        return own if any(own) else None
    given = [given] if isinstance(given, str) else [str(name) for name in given]
    if len(given) != len(own):
        raise ValueError(f"The signal has {len(own)} leads, but {len(given)} are named.")
    if any(
        standard_lead(a) not in (None, standard_lead(b)) for a, b in zip(own, given, strict=True)
    ):
        raise ValueError(f"The input's list of leads is {own}, but {given} was given.")
    return given


class ECG:
    """An ECG that is read a stretch at a time."""

    sampling_rate: float
    leads: list[str] | None
    shape: tuple[int, int]  # leads, time

    def signal(self, start: int, stop: int) -> np.ndarray:
        raise NotImplementedError

    def read(self, start: int = 0, stop: int | None = None) -> Record:
        stop = self.shape[1] if stop is None else min(stop, self.shape[1])
        signal = self.signal(start, stop)
        return {"signal": signal, "sampling_rate": self.sampling_rate, "leads": self.leads}

    @property
    def lead_names(self) -> list[str]:
        """To show, with numbers where the leads have no names."""
        return self.leads or [f"lead {i + 1}" for i in range(self.shape[0])]

    @property
    def seconds(self) -> float:
        return self.shape[1] / self.sampling_rate


class ECGInMemory(ECG):
    def __init__(self, record: Record) -> None:
        self.values, self.shape = record["signal"], record["signal"].shape
        self.sampling_rate, self.leads = record["sampling_rate"], record["leads"]
        check_millivolts(self.values, self.sampling_rate)

    def signal(self, start: int, stop: int) -> np.ndarray:
        return self.values[:, start:stop]


class ECGFile(ECG):
    """The ECG channels of a `source`. The options are those of `read`."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        sampling_rate: float | None = None,
        units: str | None = None,
        leads: Sequence[str] | None = None,
        check_unit: bool = True,
    ) -> None:
        self.name, self.whole = os.fspath(path), None
        with naming(path):
            self.path, given = record_path(path), sampling_rate and check_rate(sampling_rate)
            kind = FORMATS[self.path.suffix.lower()]
            self.source: Source = kind(self.path, given) if kind is TableSource else kind(self.path)
            self._choose(units, leads, sampling_rate)
            if self.shape[0] * self.shape[1] <= BLOCK_SAMPLES:
                self.whole = as_record(self.read())["signal"]
            else:  # a header may claim more than there is
                self.signal(self.shape[1] - 1, self.shape[1])
            if check_unit:
                self._check_unit()

    def _choose(self, units: str | None, leads: Sequence[str] | None, rate: float | None) -> None:
        source, channels = self.source, self.source.channels
        names, in_volts = (
            [each.name for each in channels],
            [bool(millivolts(each.unit)) for each in channels],
        )
        unitless = [not each.unit or bool(units) for each in channels]
        self.rows = ecg_channels(names, in_volts, unitless)
        if not self.rows:
            found = ", ".join(f"{each.name} ({each.unit})" for each in channels[:20])
            raise ValueError(f"There is no ECG channel among: {found}.")
        chosen = [channels[i] for i in self.rows]
        self.per_frame = chosen[0].per_frame
        if any(each.per_frame != self.per_frame for each in chosen):
            raise ValueError("The ECG channels have different sampling rates.")
        own = source.frame_rate and float(f"{source.frame_rate * self.per_frame:.15g}")
        self.sampling_rate = check_rate(agree("sampling rate", own, rate))
        source.frame_rate = source.frame_rate or self.sampling_rate / self.per_frame
        check_rate(max(each.per_frame for each in channels) * source.frame_rate)
        self.shape = len(chosen), source.frames * self.per_frame
        check_length(self.shape[1], self.sampling_rate)
        self.scales = [_scale(each, units) for each in chosen]
        self.leads = _names([each.name for each in chosen], leads)

    def _check_unit(self) -> None:
        sample, size = self.whole, round(UNIT_SECONDS * self.sampling_rate)
        if sample is None:
            starts = size * unit_stretches(self.shape[1], size)
            sample = np.hstack(
                [self.read(start, start + size)["signal"] for start in starts.tolist()]
            )
        check_millivolts(sample, self.sampling_rate)

    def signal(self, start: int, stop: int) -> np.ndarray:
        if self.whole is not None:
            return self.whole[:, start:stop]
        size, first = self.per_frame, start // self.per_frame
        last = -(-stop // size)
        with naming(self.name):
            if len(self.rows) * (stop - start) > MAX_IN_MEMORY:
                raise ValueError("It is too large for memory: use denoise_files, which streams.")
            out = np.empty((len(self.rows), (last - first) * size), np.float32)
            for left, right in self.source.blocks(first, last):
                block = out[:, (left - first) * size : (right - first) * size]
                found = self.source.samples(self.rows, left, right)
                for lead, values, scale in zip(block, found, self.scales, strict=True):
                    with np.errstate(over="ignore"):
                        np.multiply(values, scale, lead, casting="same_kind")
                check_values(block)
        return out[:, start - first * size : stop - first * size]


def open_ecg(source: Any, units: str | None = None, **options: Any) -> ECG:
    """A path, a record or an array, after the checks that it passes on entry."""
    if isinstance(source, ECG):
        return source
    if isinstance(source, str | os.PathLike):
        return ECGFile(source, units=units, **options)
    if units is not None and millivolts(units) != 1:
        raise ValueError(f"units= is for files. A record or an array must be in mV, not {units}.")
    return ECGInMemory(as_record(source, **options))


def read(
    path: str | os.PathLike[str],
    sampling_rate: float | None = None,
    units: str | None = None,
    leads: Sequence[str] | None = None,
) -> Record:
    """A local file's ECG channels, in mV, at their own rate and under the file's names.

    `sampling_rate`, `units` and `leads` supply what the file lacks, and may not contradict it.
    """
    record = ECGFile(path, sampling_rate, units, leads, check_unit=False).read()
    with naming(path):  # once it is in memory, which spares many small reads
        check_millivolts(record["signal"], record["sampling_rate"])
    return record
