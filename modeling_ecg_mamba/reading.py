"""Reads the ECG channels of a WFDB record."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .leads import ecg_channels
from .records import Record, as_record

MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "μv": 1e-3, "nv": 1e-6}  # by case-folded unit


def header_path(path: str | os.PathLike[str]) -> Path:
    """The header of a record that is named by its header, its signal file or its stem."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise ValueError("This is a folder: name the .hea files in it.")
    header = given.with_suffix(".hea") if given.suffix in (".hea", ".dat", ".mat") else None
    header = header or given.with_name(f"{given.name}.hea")
    if header.is_file():
        return header
    if given.exists():
        raise ValueError(f"Only WFDB records are read, and there is no header {header.name}.")
    raise FileNotFoundError(f"No such record: {path}")


def find_records(folder: str | os.PathLike[str]) -> list[Path]:
    """The headers in and below a folder, without hidden files and the segments of other records."""
    top = Path(folder).expanduser()
    headers = [
        header
        for header in sorted(top.rglob("*.hea"))
        if not any(part.startswith(".") for part in header.relative_to(top).parts)
    ]
    segments: set[Path] = set()
    for header in filter(Path.is_file, headers):
        with contextlib.suppress(OSError):  # `read` will report it
            lines = _header_lines(header)
            if lines and "/" in lines[0].split()[0]:
                segments.update(header.parent / f"{line.split()[0]}.hea" for line in lines[1:])
    return [header for header in headers if header not in segments]


def _header_lines(header: Path) -> list[str]:
    lines = (line.strip() for line in header.read_text("utf-8", "replace").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _states_rate(header: Path) -> bool:
    # wfdb assumes 250 Hz where the record line stops short of the rate, and does not say so.
    first = next(iter(_header_lines(header)), "")
    return first.startswith("{") or len(first.split()) > 2


def _millivolts(stated: str | None, given: str | None, name: str | None) -> float:
    own = MILLIVOLTS.get((stated or "").casefold())
    if given is None:
        if own is None:
            raise ValueError(f"Lead {name}'s unit is {stated!r}: pass units= as V, mV or uV.")
        return own
    if given.casefold() not in MILLIVOLTS:
        raise ValueError(f"The units must be V, mV or uV, not {given!r}.")
    if own not in (None, MILLIVOLTS[given.casefold()]):
        raise ValueError(f"Lead {name}'s unit is {stated}, but {given} was given.")
    return MILLIVOLTS[given.casefold()]


def _decode(header: Path) -> Any:
    try:
        import wfdb
    except ImportError as error:  # loaded from the Hub, a model needs it for paths alone
        raise ImportError("Reading a file needs wfdb: install it, or pass a record.") from error
    try:
        fields = wfdb.read_header(header.absolute())
        if fields.n_signals and fields.n_frames != 0:
            return wfdb.read_record(header.absolute(), layout="expanded", resolution=32)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{header}: a file of the record is missing: {error}") from error
    except IndexError as error:
        raise ValueError("The header is empty or truncated.") from error
    except MemoryError as error:
        raise ValueError("The header claims more samples than fit in memory.") from error
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"The record is truncated or malformed: {error}") from error
    raise ValueError("The signal is empty: the header gives no channels or no samples.")


def _read(
    header: Path, sampling_rate: float | None, units: str | None, leads: Sequence[str] | None
) -> Record:
    data = _decode(header)
    channels = data.metadata.signals
    in_volts = [(each.units or "").casefold() in MILLIVOLTS or bool(units) for each in channels]
    chosen = ecg_channels([each.name for each in channels], in_volts)
    if not chosen:
        found = ", ".join(f"{each.name} ({each.units})" for each in channels)
        raise ValueError(f"There is no ECG channel among: {found}.")
    per_frame = {data.signals.samples_per_frame[i] for i in chosen}
    if len(per_frame) > 1:
        raise ValueError("The ECG channels have different sampling rates.")
    rate = data.metadata.fs * per_frame.pop() if _states_rate(header) else None
    signal = np.stack([data.signals.values[i] for i in chosen])
    for lead, i in zip(signal, chosen, strict=True):
        lead *= _millivolts(channels[i].units, units, channels[i].name)
    names = [channels[i].name or "" for i in chosen]
    own = {"signal": signal, "sampling_rate": rate, "leads": names if any(names) else None}
    return as_record(own, sampling_rate, leads)


def read(
    path: str | os.PathLike[str],
    sampling_rate: float | None = None,
    units: str | None = None,
    leads: Sequence[str] | None = None,
) -> Record:
    """A local WFDB record's ECG channels, in mV, at their own rate and under the file's names.

    `sampling_rate`, `units` and `leads` supply what the file lacks, and may not contradict it.
    """
    try:
        return _read(header_path(path), sampling_rate, units, leads)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
