"""Classifies or embeds records on disk, into one table."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeling_ecg_mamba.reading import find_records, read

LONG_SECONDS, SEGMENT_SECONDS = 60, 10  # a longer record is also classified over time


def list_records(inputs: Iterable[str], on_error: Callable[[Exception], Any]) -> list[str]:
    """The inputs, with each folder's records in its place."""
    paths: list[str] = []
    for given in inputs:
        if not (found := find_records(given) if Path(given).is_dir() else [given]):
            on_error(FileNotFoundError(f"There is no WFDB record in or below {given}."))
        paths.extend(map(str, found))
    return paths


def _job(pipeline: Any, path: str, segment_seconds: float | None, reading: dict[str, Any]) -> Any:
    record = read(path, **reading)
    long = record["signal"].shape[1] > LONG_SECONDS * record["sampling_rate"]
    if segment_seconds is None and long and pipeline.key == "scores":
        segment_seconds = SEGMENT_SECONDS
    try:
        job = pipeline.preprocess(record, segment_seconds=segment_seconds)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    job.name = path
    return job


def score_files(
    pipeline: Any,
    paths: Iterable[str],
    segment_seconds: float | None,
    on_error: Callable[[Exception], Any],
    **reading: Any,
) -> pd.DataFrame:
    """A row for each record and for each of its segments. A bad record goes to `on_error`."""
    config, classifying = pipeline.model.config, pipeline.key == "scores"
    if classifying:
        columns = [config.id2label[i] for i in range(config.num_labels)]
    else:
        columns = [f"e{i}" for i in range(config.embedding_size)]

    def jobs() -> Iterator[Any]:
        for path in paths:
            try:
                yield _job(pipeline, path, segment_seconds, reading)
            except (OSError, ValueError) as error:
                on_error(error)

    spans, values = [], []
    for job in pipeline.run_jobs(jobs()):
        result = pipeline.postprocess(job)
        result = result if job.segment_seconds else {pipeline.key: result, "segments": []}
        whole: dict[str, Any] = result | {"start": 0.0, "end": job.seconds}
        for part in (whole, *result["segments"]):
            span = "record" if part is whole else "segment"
            spans.append((job.name, span, part["start"], round(part["end"], 3)))
            if (found := part[pipeline.key]) is None:
                found = np.full(len(columns), np.nan)
            elif classifying:
                by_label = {each["label"]: each["score"] for each in found}
                found = [by_label[label] for label in columns]
            values.append(found)
    return pd.concat(
        [
            pd.DataFrame(spans, columns=["record", "span", "start", "end"]),
            pd.DataFrame(np.array(values, np.float32).reshape(-1, len(columns)), columns=columns),
        ],
        axis=1,
    )
