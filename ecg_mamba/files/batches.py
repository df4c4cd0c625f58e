"""What runs over files and folders share: their inputs, their progress and their report."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from modeling_ecg_mamba.reading import find_records, naming, record_path

from ..processes import Processes
from ..registry import pipeline
from .journal import Journal

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
LONG_SECONDS, SEGMENT_SECONDS = 60, 10  # a longer record is also classified over time
FAILURES = (OSError, ValueError, MemoryError)  # of one input
BAR = "{percentage:3.0f}%|{bar}| {n:.1f} of {total} records [{elapsed}<{remaining}]"


class Input(NamedTuple):
    label: str  # as it was given
    path: Path
    name: str  # its path within the folder that was given, without a suffix


@dataclass
class Report:
    """The files that a run wrote, and the inputs that it skipped as done or that failed."""

    written: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, Exception] = field(default_factory=dict)
    table: Any = None  # of `classify_files` and `embed_files`


class Batch:
    def __init__(
        self, task: str, model: Any, device: Any, on_error: Callable[[Exception], Any] | None
    ) -> None:
        self.processes, self.report, self.on_error = Processes(device), Report(), on_error
        ready = getattr(model, "task", None) == task and hasattr(model, "run_jobs")
        self.pipeline = model if ready else pipeline(task, model, device=self.processes.device)

    @contextlib.contextmanager
    def guarded(self, label: str) -> Iterator[None]:
        """An input's failure is reported, and the others go on."""
        try:
            with naming(label):
                yield
        except FAILURES as error:
            if isinstance(error, MemoryError):
                error = ValueError(f"{label}: There is not enough memory.")
            if label not in self.report.failed:
                self.report.failed[label] = type(error)(str(error))  # without its frames' arrays
                if self.on_error:
                    with tqdm.external_write_mode():
                        self.on_error(error)

    def find(self, inputs: Paths, results: set[Path]) -> list[Input]:
        """Each record once, with a folder's in its place, less `results` and tables of scores."""
        found: dict[Path, Input] = {}
        several: Iterable[Any] = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        for given in map(os.fspath, several):
            with self.guarded(given):
                if (top := Path(given).expanduser()).is_dir():
                    passed = results | Journal(top).results(tables_only=True)
                    paths = [each for each in find_records(top) if each.resolve() not in passed]
                    if not paths:
                        raise FileNotFoundError("There is no record in or below this folder.")
                    names = (each.relative_to(top).with_suffix("").as_posix() for each in paths)
                    own = list(map(Input, map(str, paths), paths, names))
                else:
                    own = [Input(given, path := record_path(given), path.stem)]
                for each in own:
                    found.setdefault(each.path.resolve(), each)
        return list(found.values())

    def progress(self, count: int) -> Any:
        """A bar that counts records, and shows on a terminal."""
        hidden = None if self.processes.index == 0 else True
        return tqdm(total=count, bar_format=BAR, disable=hidden, leave=False, delay=0.5)

    def gathered(self) -> Report:
        """The report of all processes."""
        reports, whole = self.processes.gather(self.report), Report()
        for each in reports:
            whole.written += each.written
            whole.skipped += each.skipped
            whole.failed |= each.failed
        return whole
