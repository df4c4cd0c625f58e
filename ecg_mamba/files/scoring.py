"""Classifies or embeds files and folders, into one table."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeling_ecg_mamba.pipeline_encoder import EAGER_SECONDS
from modeling_ecg_mamba.reading import ECGFile

from .batches import FAILURES, LONG_SECONDS, SEGMENT_SECONDS, Batch, Input, Paths, Report
from .drafts import drafting, remove_abandoned
from .journal import Journal, settings_of, source_of, state_of
from .tables import table_path, write_table

GROUP = 64  # short records that go through the model, and into the journal, together
Rows = dict[str, tuple[str, str, bytes]]  # state, label and values, by source


class _Scoring(Batch):
    def __init__(
        self, path: Path | None, segment_seconds: float | None, reading: dict[str, Any], *batch: Any
    ) -> None:
        super().__init__(*batch)
        self.path, self.segment_seconds, self.reading = path, segment_seconds, reading
        self.journal = Journal(path.parent) if path else None
        self.settings = settings_of(self.pipeline, segment_seconds)
        config, self.classifying = self.pipeline.model.config, self.pipeline.key == "scores"
        if self.classifying:
            self.columns = [config.id2label[i] for i in range(config.num_labels)]
        else:
            self.columns = [f"e{i}" for i in range(config.embedding_size)]
        self.row = np.dtype(
            [("start", "<f8"), ("end", "<f8"), ("values", "<f4", len(self.columns))]
        )

    def _groups(self, inputs: Sequence[Input], known: Rows, bar: Any) -> Iterator[list[Any]]:
        """Jobs. A long one goes alone, since it is read as it runs, and may fail then."""
        group = []
        for given in inputs:
            job = None
            with self.guarded(given.label):
                source, state = (
                    source_of(given.path),
                    state_of(given.path, f"{self.settings}{self.reading}"),
                )
                if source in known and known[source][0] == state:
                    self.report.skipped.append(given.label)
                else:
                    ecg, seconds = ECGFile(given.label, **self.reading), self.segment_seconds
                    if seconds is None and self.classifying and ecg.seconds > LONG_SECONDS:
                        seconds = SEGMENT_SECONDS
                    job = self.pipeline.preprocess(ecg, segment_seconds=seconds)
                    job.note = source, state, given.label
            goal = bar.n + 1
            if job and job.seconds > EAGER_SECONDS:
                job.stretch = _with_progress(job.stretch, job.edges[-1], bar)
                yield [job]
            elif job:
                group.append(job)
            bar.update(goal - bar.n)
            if len(group) == GROUP:
                yield group
                group = []
        yield group

    def _content(self, job: Any) -> bytes:
        """The row of the whole record, and then those of its segments."""
        return np.fromiter(map(self._row, self.pipeline.spans(job)), self.row).tobytes()

    def _row(self, span: dict[str, Any]) -> tuple[Any, ...]:
        if (found := span[self.pipeline.key]) is not None and self.classifying:
            by_label = {each["label"]: each["score"] for each in found}
            found = [by_label[label] for label in self.columns]
        return span["start"], round(span["end"], 3), np.nan if found is None else found

    def _rows(self, group: list[Any]) -> Rows:
        """If the model fails on a group, each record goes again alone, to find those at fault."""
        with self.guarded(group[0].note[2]) if len(group) == 1 else contextlib.suppress(*FAILURES):
            jobs = self.pipeline.run_jobs(group)
            return {job.note[0]: (job.note[1], job.note[2], self._content(job)) for job in jobs}
        rows: Rows = {}
        for job in group if len(group) > 1 else ():
            job.totals[:], job.counts[:] = 0, 0
            rows |= self._rows([job])
        return rows

    def _score(self, inputs: Sequence[Input], known: Rows) -> Rows:
        scored: Rows = {}
        with self.progress(len(inputs)) as bar:
            for group in filter(None, self._groups(inputs, known, bar)):
                rows = self._rows(group)
                if self.journal and self.path and rows:
                    self.journal.save_rows(self.path.name, rows)
                scored |= rows
        return scored

    def _table(self, rows: Rows) -> pd.DataFrame:
        values = np.frombuffer(b"".join(content for _, _, content in rows.values()), self.row)
        spans = [
            (label.encode(errors="backslashreplace").decode(), "segment" if i else "record")
            for _, label, content in rows.values()
            for i in range(len(content) // self.row.itemsize)
        ]
        table = pd.DataFrame(spans, columns=["record", "span"])
        table = table.assign(start=values["start"], end=values["end"])
        return pd.concat([table, pd.DataFrame(values["values"], columns=self.columns)], axis=1)

    def run(self, inputs: Paths) -> Report:
        journal, name = self.journal, self.path.name if self.path else ""
        known, earlier, adding = {}, None, bool(self.path and os.path.lexists(self.path))
        if journal:
            earlier, known = journal.receipt(name), journal.rows(name)
            journal.check_ours(earlier, [name])
            if adding and earlier and earlier.state != self.settings:
                raise FileExistsError(
                    f"{self.path} is of another model or other segments: choose another name."
                )
        found = self.find(inputs, journal.results(tables_only=True) if journal else set())
        self.processes.gather(None)  # all have read the journal before any writes to it
        scored = self.processes.gather(self._score(self.processes.share(found), known))
        report, latest = self.gathered(), known | {k: v for each in scored for k, v in each.items()}
        current = [source_of(each.path) for each in found if each.label not in report.failed]
        # A table that exists keeps the records of earlier runs.
        rows = {source: latest[source] for source in [*(known if adding else []), *current]}
        report.table = self._table(rows)
        if journal and rows and self.processes.index == 0:
            remove_abandoned(journal.folder)
            journal.save_rows(name, rows, only=True)
            with drafting(journal.folder) as drafts:
                write_table(report.table, drafts.add(name), Path(name).suffix.lower())
                report.written = journal.commit(name, "", self.settings, drafts, earlier)
        return report


def _with_progress(
    stretch: Callable[[int, int], Any], steps: int, bar: Any
) -> Callable[[int, int], Any]:
    before = bar.n

    def counted(start: int, stop: int) -> Any:
        bar.update(before + start / steps - bar.n)
        return stretch(start, stop)

    return counted


def _score_files(
    task: str,
    table_name: str,
    inputs: Paths,
    output: str | os.PathLike[str] | None,
    *,
    segment_seconds: float | None = None,
    model: Any = None,
    device: Any = None,
    on_error: Callable[[Exception], Any] | None = None,
    sampling_rate: float | None = None,
    units: str | None = None,
    leads: Sequence[str] | None = None,
) -> Report:
    path = None if output is None else table_path(Path(output).expanduser(), table_name)
    reading = {"sampling_rate": sampling_rate, "units": units, "leads": leads}
    return _Scoring(path, segment_seconds, reading, task, model, device, on_error).run(inputs)


def classify_files(
    inputs: Paths, output: str | os.PathLike[str] | None = None, **options: Any
) -> Report:
    """Score files and folders into the report's `table`, and into `output` if given.

    `output` is a .csv, .json or .parquet file, or a folder. The options are `segment_seconds`, and
    the `model`, `device`, `on_error`, `sampling_rate`, `units` and `leads` of `denoise_files`.
    """
    return _score_files("ecg-classification", "scores.csv", inputs, output, **options)


def embed_files(
    inputs: Paths, output: str | os.PathLike[str] | None = None, **options: Any
) -> Report:
    """Like `classify_files`, for embeddings."""
    return _score_files("ecg-feature-extraction", "embeddings.csv", inputs, output, **options)
