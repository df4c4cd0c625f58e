"""Denoises a record on disk into a folder, without harm to what is there."""

import os
import zlib
from pathlib import Path
from typing import Any

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.reading import header_path, read

from .writing import record_files, staged, write


def _provenance(source: Record) -> str:
    return f"Denoised by ecg-mamba from signal {zlib.crc32(source['signal'].data):08x}"


def _check_free(header: Path, files: list[Path], provenance: str) -> None:
    """Only an earlier result for the same signal may be replaced."""
    if header.is_file() and provenance.encode() in header.read_bytes():
        return
    for file in files:
        if os.path.lexists(file):
            raise FileExistsError(
                f"{file} exists and was not made from this record: choose another folder."
            )


def denoise_file(
    denoiser: Any, path: str | Path, folder: Path, plot_start: float | None = None, **reading: Any
) -> list[Path]:
    """Write `folder/<name>.hea`, and a plot if `plot_start` is given. Returns their paths."""
    source, source_header = read(path, **reading), header_path(path)
    header, provenance = folder / source_header.name, _provenance(source)
    if header.exists() and header.samefile(source_header):
        raise ValueError(f"{path}: the result would overwrite the input: choose another folder.")
    pictures = [] if plot_start is None else [header.with_suffix(".png")]
    _check_free(header, [*record_files(header), *pictures], provenance)
    clean = denoiser(source)
    with staged(folder) as scratch:
        write(clean, scratch / header.name, [provenance])
        if plot_start is not None:
            from .plotting import plot  # matplotlib is slow to import

            plot({"before": source, "after": clean}, scratch / pictures[0].name, plot_start)
    return [header, *pictures]
