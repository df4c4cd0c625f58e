"""Writes records in the format that their name asks for."""

import os
from pathlib import Path

from modeling_ecg_mamba import Record

from .drafts import Drafts, drafting
from .results import RecordResult, Result
from .write_edf import write_edf
from .write_wfdb import write_wfdb

SUFFIXES = {"wfdb": ".hea", "edf": ".edf", "bdf": ".bdf", "csv": ".csv"}


def _write_csv(result: Result, drafts: Drafts, name: str) -> None:
    from .write_csv import write_csv  # pandas and Arrow take 100 MB

    write_csv(result, drafts, name)


WRITERS = {".hea": write_wfdb, ".edf": write_edf, ".bdf": write_edf, ".csv": _write_csv}


def draft(result: Result, drafts: Drafts, name: str) -> None:
    if not all(f"{each.name}{each.unit}".isprintable() for each in result.channels):
        raise ValueError("Channel names cannot hold line breaks or control characters.")
    WRITERS[Path(name).suffix.lower()](result, drafts, name)


def write(record: Record, path: str | os.PathLike[str]) -> Path:
    """Write a new .edf, .bdf or .csv file, or else a WFDB record. Returns its main file.

    It never clips, and never overwrites.
    """
    result, path = RecordResult(record), Path(path).expanduser()
    if path.suffix != ".hea" and path.suffix.lower() not in WRITERS.keys() - {".hea"}:
        path = path.with_name(f"{path.name}.hea")
    with drafting(path.parent) as drafts:
        draft(result, drafts, path.name)
        if taken := [name for name in drafts.paths if os.path.lexists(path.parent / name)]:
            raise FileExistsError(f"{path.parent / taken[0]} already exists.")
        return drafts.finish(path.parent)[0]
