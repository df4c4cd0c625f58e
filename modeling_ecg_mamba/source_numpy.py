"""NumPy's .npy and .npz files. Time is the longer axis."""

import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .records import check_rate
from .sources import Channel, Source, check_channel_count

MAX_FIELD_BYTES = 2**20
RATE_KEYS = ("sampling_rate", "fs")


def _layout(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    old = npy.read_magic(file) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.kind not in "fiu" or len(shape) not in (1, 2) or not all(shape):
        raise ValueError(f"The signal must be real numbers in 1 or 2 axes, not {dtype} in {shape}.")
    check_channel_count(min(shape) if len(shape) == 2 else 1)
    return shape, fortran, dtype


class NumPySource(Source):
    def __init__(self, path: Path) -> None:
        self.path, fields = path, {}
        self.unpacked: Any = None
        try:
            if zipfile.is_zipfile(path):
                fields = self._open_archive()
            else:
                with path.open("rb") as file:
                    self._measure(file, path.stat().st_size)
        except (zipfile.BadZipFile, EOFError) as error:
            raise ValueError(f"The file is truncated or malformed: {error}") from error
        count = min(self.shape) if len(self.shape) == 2 else 1
        names = np.atleast_1d(fields.get("leads", [""] * count)).astype(str).tolist()
        if len(names) != count:
            raise ValueError(f"The signal has {count} leads, but {len(names)} are named.")
        unit = str(np.ravel(fields["units"]).astype(str)[0]) if "units" in fields else None
        self.channels = [Channel(name, unit) for name in names]
        rates = (check_rate(fields[key].squeeze()) for key in RATE_KEYS if key in fields)
        self.frames, self.frame_rate = max(self.shape), next(rates, None)

    def _measure(self, file: IO[bytes], size: int) -> None:
        self.shape, self.fortran, self.dtype = _layout(file)
        self.offset = file.tell()
        if self.offset + np.prod(self.shape, dtype=float) * self.dtype.itemsize > size:
            raise ValueError("The file is truncated: its header claims more samples than it has.")

    def _open_archive(self) -> dict[str, Any]:
        with zipfile.ZipFile(self.path) as archive:
            members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
            fields = {}
            for key in members.keys() & {*RATE_KEYS, "leads", "units"}:
                with archive.open(member := members.pop(key)) as file:
                    if member.file_size > MAX_FIELD_BYTES:
                        raise ValueError(f"Its {key} is too large.")
                    # np.savez pickles None, and nothing is ever unpickled.
                    if b"'|O'" not in file.read(128):
                        file.seek(0)
                        fields[key] = npy.read_array(file)
            if "signal" not in members and len(members) != 1:
                raise ValueError(f"One of its arrays must be named 'signal': it has {[*members]}.")
            self.member = members.get("signal") or members.popitem()[1]
            with archive.open(self.member) as file:
                self._measure(file, self.member.file_size)
        self.unpacked = False
        return fields

    def _file(self) -> Any:
        if self.unpacked is False:  # not before the limits are checked
            self.unpacked = self.spool_file()
            try:
                with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as file:
                    shutil.copyfileobj(file, self.unpacked)
            except zipfile.BadZipFile as error:
                raise ValueError(f"The file is damaged: {error}") from error
            self.unpacked.flush()
        return self.unpacked or self.path

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        # Mapped anew for each stretch, so that the pages that were read do not pile up.
        order: Any = "F" if self.fortran else "C"
        values = np.atleast_2d(
            np.memmap(self._file(), self.dtype, "r", self.offset, self.shape, order)
        )
        values = values.T if len(values) > values.shape[1] else values
        return [np.array(values[i, start:stop], float) for i in channels]
