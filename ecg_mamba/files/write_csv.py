"""Writes a signal as a table, with a column of times and the units in the header."""

import csv
import io
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from modeling_ecg_mamba.sources import Mark

from .drafts import Drafts
from .results import Result
from .tables import as_csv, as_text


def _times(result: Result, first: int, stop: int) -> Any:
    """ISO 8601 if the date is known, and else seconds, from midnight if the time of day is."""
    seconds, start = np.arange(first, stop) / result.sampling_rate, result.start
    if isinstance(start, datetime):
        moments = np.datetime64(start.replace(tzinfo=None), "us") + np.rint(seconds * 1e6).astype(
            int
        )
        return np.char.add(np.datetime_as_string(moments), f"{start:%z}")
    if start is not None:
        seconds += (datetime.combine(datetime.min, start) - datetime.min).total_seconds()
    return seconds.round(6)


def write_csv(result: Result, drafts: Drafts, name: str) -> None:
    size = result.per_frame
    if odd := [each.name for each in result.channels if size % each.per_frame]:
        raise ValueError(
            f"The samples of {odd[0]} do not fit the ECG's rows: choose another format."
        )
    titles = ["time" if isinstance(result.start, datetime) else "time (s)"]
    titles += [
        f"{each.name} ({each.unit})".strip() if each.unit else each.name for each in result.channels
    ]
    csv.writer(header := io.StringIO(), lineterminator="\n").writerow(map(as_text, titles))
    plain, done = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"), 0
    with drafts.add(name).open("wb") as file:
        file.write(header.getvalue().encode())
        for block in result.all_blocks():
            rows = len(block[result.rows[0]])
            columns = [pa.array(_times(result, done, done := done + rows))]
            for i, values in enumerate(block):
                column = np.full(rows, np.nan)  # a slower channel has empty cells in between
                column[:: rows // len(values)] = values
                columns.append(
                    pa.array(column.round(6) if i in result.rows else column, from_pandas=True)
                )
            pyarrow.csv.write_csv(pa.table(columns, names=titles), file, plain)
    if marks := result.marks():
        table = pd.DataFrame(marks, columns=Mark._fields).astype({"duration": float})
        drafts.add(f"{name[:-4]}.annotations.csv").write_text(as_csv(table), "utf-8")
