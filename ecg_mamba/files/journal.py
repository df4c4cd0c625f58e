"""What was made in an output folder, and from what, so that a second run can skip it."""

import contextlib
import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from modeling_ecg_mamba.card import weights_digest
from modeling_ecg_mamba.source_wfdb import header_lines, namesakes

from .. import __version__
from .drafts import Drafts

FILE_NAME = ".ecg-mamba.db"
SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS results (name TEXT PRIMARY KEY, source TEXT, state TEXT, files TEXT);
CREATE TABLE IF NOT EXISTS rows (
    name TEXT, source TEXT, state TEXT, label TEXT, content BLOB, PRIMARY KEY (name, source)
);
"""


class Receipt(NamedTuple):
    source: str  # a digest of where the input lies; empty for a table of scores
    state: str  # a digest of the input's files and of the settings
    files: dict[str, list[int]]  # each one's size and checksum, by its path in the folder


def digest(*facts: Any) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def source_of(path: Path) -> str:
    return digest(os.fsencode(path.resolve()))


def state_of(path: Path, settings: str) -> str:
    """Changes when one of a record's files does."""
    files = [path]
    if path.suffix == ".hea":
        parts = {line.split()[0] for line in header_lines(path)[1:]}
        named = (path.parent / f"{part}{end}" for part in parts for end in ("", ".hea", ".dat"))
        files = sorted({*namesakes(path), *filter(os.path.isfile, named)})
    statuses = [each.stat() for each in files if each.exists()]
    return digest(settings, [(each.st_size, each.st_mtime_ns) for each in statuses])


def settings_of(pipeline: Any, *options: Any) -> str:
    extractor = pipeline.feature_extractor.to_json_string()
    return digest(__version__, pipeline.task, weights_digest(pipeline.model), extractor, options)


def _fingerprint(path: Path) -> list[int]:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            checksum = zlib.crc32(block, checksum)
        return [file.tell(), checksum]


def _owner(name: str) -> str:
    """The suffix of the main file that a result's file goes with."""
    suffix = Path(name).suffix
    return suffix if suffix in (".edf", ".bdf", ".csv", ".png", ".svg", ".pdf") else ".hea"


def _key(name: str) -> str:
    return name.casefold().encode(errors="backslashreplace").decode()  # as some disks compare them


class Journal:
    """It holds no names but those of the files in the folder, and those in its tables of scores."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE_NAME

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=120)) as database:
                database.executescript(SCHEMA)
                with database:
                    yield database
        except sqlite3.Error as error:
            raise OSError(f"{self.path}: {error}") from error

    def _select(self, query: str, *values: Any) -> list[Any]:
        if not self.path.exists():
            return []
        with self._open() as database:
            return database.execute(query, values).fetchall()

    def results(self, tables_only: bool = False) -> set[Path]:
        found = self._select("SELECT files FROM results WHERE source = '' OR NOT ?", tables_only)
        return {(self.folder / name).resolve() for (files,) in found for name in json.loads(files)}

    def receipt(self, name: str) -> Receipt | None:
        found = self._select("SELECT source, state, files FROM results WHERE name = ?", _key(name))
        return next((Receipt(row[0], row[1], json.loads(row[2])) for row in found), None)

    def is_whole(self, receipt: Receipt) -> bool:
        paths = {self.folder / name: size for name, (size, _) in receipt.files.items()}
        return all(path.is_file() and path.stat().st_size == size for path, size in paths.items())

    def check_ours(self, receipt: Receipt | None, names: list[str]) -> None:
        """Refuse any of `names` that exists, unless it is as the receipt's run left it."""
        for name in names:
            path, known = self.folder / name, receipt and receipt.files.get(name)
            if os.path.lexists(path) and not (known and known == _fingerprint(path)):
                reason = (
                    "has changed since it was written"
                    if known
                    else "is not a result for this input"
                )
                raise FileExistsError(
                    f"{path} exists and {reason}: move it, or choose another place."
                )

    def commit(
        self, name: str, source: str, state: str, drafts: Drafts, earlier: Receipt | None
    ) -> list[Path]:
        """Put the drafts in place of an `earlier` result. A kill at any point can be resumed."""
        below = Path(name).parent
        files = {
            (below / each).as_posix(): _fingerprint(path) for each, path in drafts.paths.items()
        }
        self.check_ours(earlier, [*files])
        kept, main = {}, _owner(next(iter(files)))
        for each, known in earlier.files.items() if earlier else ():
            inside = (path := self.folder / each).resolve().is_relative_to(self.folder.resolve())
            if inside and path.is_file() and _fingerprint(path) == known:
                if each in files or _owner(each) == main:
                    path.unlink()
                else:  # a result in another format, or a picture
                    kept[each] = known
        with self._open() as database:
            row = _key(name), source, state, json.dumps(files | kept)
            database.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", row)
        return drafts.finish(self.folder / below)

    def rows(self, name: str) -> dict[str, tuple[str, str, bytes]]:
        """The state, label and content that a table has for each source."""
        query = "SELECT source, state, label, content FROM rows WHERE name = ? ORDER BY rowid"
        return {
            row[0]: (row[1], json.loads(row[2]), row[3]) for row in self._select(query, _key(name))
        }

    def save_rows(
        self, name: str, rows: dict[str, tuple[str, str, bytes]], only: bool = False
    ) -> None:
        values = [
            (_key(name), source, state, json.dumps(label), content)
            for source, (state, label, content) in rows.items()
        ]
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._open() as database:
            if only:
                database.execute("DELETE FROM rows WHERE name = ?", [_key(name)])
            database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", values)
