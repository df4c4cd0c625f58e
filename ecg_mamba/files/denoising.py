"""Denoises files and folders, from disk to disk."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from modeling_ecg_mamba.reading import ECGFile

from .batches import Batch, Input, Paths, Report
from .drafts import Drafts, drafting, remove_abandoned
from .journal import Journal, Receipt, settings_of, source_of, state_of
from .results import DenoisedFile
from .writing import SUFFIXES, draft

PART_SAMPLES = 3 * 2**20  # of a long record that are in memory at once


def parts(shape: tuple[int, int], step: int, reach: int) -> Iterator[tuple[int, int, slice]]:
    """Where each part starts and stops, and what to keep of it, for an extractor's `seams`."""
    (leads, length), before = shape, -(-reach // step) * step
    size = max(before, PART_SAMPLES // leads // step * step)
    for first in range(0, length, size):
        start, last = max(0, first - before), min(first + size, length)
        yield start, min(last + reach, length), slice(first - start, last - start)


@dataclass
class _Task:
    given: Input
    name: str  # of its files in the output folder, without a suffix
    suffix: str
    state: str
    earlier: Receipt | None
    ecg: ECGFile
    result: DenoisedFile = field(init=False)


class _Denoising(Batch):
    def __init__(
        self, folder: Path, format: str | None, pictures: Any, reading: dict[str, Any], *batch: Any
    ) -> None:
        super().__init__("ecg-denoising", *batch)
        self.folder, self.format, self.pictures, self.reading = folder, format, pictures, reading
        self.journal, self.claimed = Journal(folder), set[str]()
        self.settings = settings_of(self.pipeline, format, pictures, reading)

    def _name(self, given: Input) -> tuple[str, Receipt | None]:
        """The input's own name, or one with a digest if another input has that."""
        source = source_of(given.path)
        plain, longer = given.name, f"{given.name}_{source[:6]}"
        receipts = {name: self.journal.receipt(name) for name in (plain, longer)}
        ours = [name for name, each in receipts.items() if each and each.source == source]
        free = not receipts[plain] and plain.casefold() not in self.claimed
        name = ours[0] if ours else plain if free else longer
        self.claimed.add(name.casefold())
        return name, receipts[name] if ours else None

    def _plan(self, given: Input) -> _Task | None:
        (name, earlier), state = self._name(given), state_of(given.path, self.settings)
        if earlier and earlier.state == state and self.journal.is_whole(earlier):
            self.report.skipped.append(given.label)
            return None
        ecg = ECGFile(given.label, **self.reading)
        suffix = SUFFIXES[self.format or ecg.source.format]
        if (target := self.folder / f"{name}{suffix}").exists() and target.samefile(given.path):
            raise ValueError("The result would overwrite the input: choose another folder.")
        self.journal.check_ours(earlier, [f"{name}{suffix}"])
        if self.pictures:
            self.pictures.check(ecg)
        return _Task(given, name, suffix, state, earlier, ecg)

    def _jobs(self, inputs: Sequence[Input], bar: Any) -> Iterator[Any]:
        for given in inputs:
            left = 1.0
            with self.guarded(given.label):
                if task := self._plan(given):
                    ecg, extractor = task.ecg, self.pipeline.feature_extractor
                    self.folder.mkdir(parents=True, exist_ok=True)
                    task.result = DenoisedFile(ecg, self.folder)
                    for start, stop, kept in parts(ecg.shape, *extractor.seams(ecg.sampling_rate)):
                        if given.label in self.report.failed:
                            break
                        job = self.pipeline.job(ecg.read(start, stop))
                        job.note, share = (task, kept), (kept.stop - kept.start) / ecg.shape[1]
                        yield job
                        del job  # before the next is made
                        bar.update(share)
                        left -= share
            bar.update(left - 1e-9)

    def _finish(self, task: _Task) -> None:
        stem = Path(task.name).name
        with contextlib.closing(task.result.spool), drafting(self.folder) as drafts:
            draft(task.result, drafts, f"{stem}{task.suffix}")
            pictures = self._draw(task, drafts, stem)
            source = source_of(task.given.path)
            paths = self.journal.commit(task.name, source, task.state, drafts, task.earlier)
        self.report.written += [paths[0], *paths[len(paths) - pictures :]]

    def _draw(self, task: _Task, drafts: Drafts, stem: str) -> int:
        before = len(drafts.paths)
        if self.pictures:
            self.pictures.draw(task.ecg, task.result, drafts, stem, self.pipeline.device)
        return len(drafts.paths) - before

    def run(self, inputs: Paths) -> Report:
        found = self.find(inputs, self.journal.results())
        remove_abandoned(self.folder)
        # Inputs of one name go to one process, which then tells their results apart.
        mine = set(
            self.processes.share(list(dict.fromkeys(each.name.casefold() for each in found)))
        )
        found = [each for each in found if each.name.casefold() in mine]
        with self.progress(len(found)) as bar:
            for job in self.pipeline.run_jobs(self._jobs(found, bar)):
                task, kept = job.note
                if task.given.label not in self.report.failed:
                    with self.guarded(task.given.label):
                        task.result.append(self.pipeline.postprocess(job), kept)
                        del job
                        if task.result.length == task.ecg.shape[1]:
                            self._finish(task)
        return self.gathered()


def denoise_files(
    inputs: Paths,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    plot: str | None = None,
    plot_start: float = 0,
    model: Any = None,
    device: Any = None,
    on_error: Callable[[Exception], Any] | None = None,
    sampling_rate: float | None = None,
    units: str | None = None,
    leads: Sequence[str] | None = None,
) -> Report:
    """Denoise files, and the records in and below folders, into the folder `output`.

    Args:
        format: "wfdb", "edf", "bdf" or "csv". By default the input's, or else "wfdb".
        plot: "png", "svg" or "pdf", for 10 s from `plot_start`, and an overview of a long record.
        model: what `pipeline` takes, or a pipeline.
        on_error: called with each input's error as it happens. The report has them too.
        sampling_rate, units, leads: what the files lack.
    """
    if format not in (None, *SUFFIXES):
        raise ValueError(f"The format must be one of {', '.join(SUFFIXES)}, not {format!r}.")
    pictures = None
    if plot:
        from .pictures import Pictures  # matplotlib is slow to import

        pictures = Pictures(plot, plot_start)
    reading = {"sampling_rate": sampling_rate, "units": units, "leads": leads}
    folder = Path(output).expanduser()
    return _Denoising(folder, format, pictures, reading, model, device, on_error).run(inputs)
