"""Files that appear whole or not at all."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX = ".partial-"


class Drafts:
    """Until `finish`, the files lie in a hidden folder, under names that no program opens."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.paths: dict[str, Path] = {}  # by the name that each will have

    def add(self, name: str) -> Path:
        if name in self.paths:
            raise ValueError(f"Two files of the result would both be named {name}.")
        return self.paths.setdefault(name, self.scratch / f"{len(self.paths)}.partial")

    def finish(self, folder: Path) -> list[Path]:
        """The first file moves last, so that the others are there once it is."""
        folder.mkdir(parents=True, exist_ok=True)
        return [draft.replace(folder / name) for name, draft in reversed(self.paths.items())][::-1]


@contextlib.contextmanager
def drafting(folder: Path) -> Iterator[Drafts]:
    folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, dir=folder) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        yield Drafts(Path(scratch))


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts of runs that were killed, whose locks are free."""
    for lock in folder.glob(f"{PREFIX}*/lock"):
        with contextlib.suppress(Timeout, OSError), FileLock(lock, timeout=0):
            if any(lock.parent.glob("*.partial")):
                shutil.rmtree(lock.parent, ignore_errors=True)
