"""Writes records as WFDB, whole or not at all."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import wfdb

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.records import as_record, runs

INT16_LIMIT = 32_000


def record_files(header: Path) -> tuple[Path, Path, Path]:
    """The header, the signal file and the annotations that `write` makes."""
    name = header.stem
    if not re.fullmatch(r"\w[\w-]{0,49}", name, re.ASCII):  # all that WFDB allows inside a header
        digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:8]
        name = re.sub(r"\W", "_", name[:40], flags=re.ASCII) + f"_{digest}"
    return header, header.with_name(f"{name}.dat"), header.with_suffix(".quality")


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` on success, headers last."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        yield Path(scratch)
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.suffix == ".hea"):
            file.replace(folder / file.name)


def _quality_marks(beyond_repair: np.ndarray, rate: float) -> wfdb.Annotation:
    """WFDB's mark for a change of quality, on each stretch's first and last sample."""
    marks = sorted(
        (sample, lead, note)
        for lead, flags in enumerate(beyond_repair)
        for start, stop in runs(flags).tolist()
        for sample, note in ((start, "(beyond repair"), (stop - 1, "beyond repair)"))
    )
    samples, leads = (np.array([mark[i] for mark in marks], int) for i in (0, 1))
    notes = [mark[2] for mark in marks]
    return wfdb.Annotation("", "", samples, ["~"] * len(marks), chan=leads, aux_note=notes, fs=rate)


def write(record: Record, path: str | os.PathLike[str], comments: Sequence[str] = ()) -> Path:
    """Write a new WFDB record in mV, to 1 µV or finer and never clipped. Returns its header."""
    record, marked = as_record(record), record.get("beyond_repair")
    header, data, quality = record_files(
        Path(f"{os.fspath(path).removesuffix('.hea')}.hea").expanduser()
    )
    for file in (header, data, quality):
        if os.path.lexists(file):
            raise FileExistsError(f"{file} already exists.")
    signal, names = record["signal"], record["leads"] or []
    if not all(text.isprintable() for text in (*names, *comments)):
        raise ValueError("Lead names and comments cannot hold line breaks or control characters.")
    peaks = np.fmax.reduce(np.abs(signal), axis=1, initial=1e-9).astype(float)
    gains = 10 ** np.clip(np.floor(np.log10(INT16_LIMIT / peaks)), 3, 6)
    content = wfdb.Record(
        p_signal=signal.T.astype(float),
        fs=record["sampling_rate"],
        units=["mV"] * len(signal),
        fmt=["16" if (peaks * gains).max() <= INT16_LIMIT else "32"] * len(signal),
        adc_gain=gains.tolist(),
        baseline=[0] * len(signal),
        comments=list(comments),
    )
    with staged(header.parent) as scratch:
        wfdb.write_record(scratch / data.stem, content)
        # The names go in afterwards: wfdb refuses repeated ones, which Holter databases have.
        draft = scratch / f"{data.stem}.hea"
        lines = draft.read_text("utf-8").splitlines()
        for i, name in enumerate(names, 1):
            lines[i] = f"{lines[i]} {name}".rstrip()
        draft.write_text("\n".join(lines) + "\n", "utf-8")
        if marked is not None:
            wfdb.write_annotations(
                scratch / quality.name, _quality_marks(np.asarray(marked), record["sampling_rate"])
            )
        draft.rename(scratch / header.name)
    return header
