"""Writes rows of results as CSV, JSON or Parquet, whole or not at all."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from .writing import staged

FORMATS = (".csv", ".json", ".parquet")


def _as_text(cell: Any) -> Any:
    """A quote before what a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if risky else cell


def _csv(table: pd.DataFrame) -> str:
    text = table.select_dtypes(exclude="number").map(_as_text)
    return table.assign(**text).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def table_path(output: Path, default_name: str) -> Path:
    """`output`, or a file in it if it names a folder. It must not exist yet."""
    if output.is_dir() or not output.suffix:
        output /= default_name
    if output.suffix.lower() not in FORMATS:
        raise ValueError(f"{output} must be a folder, or end in {', '.join(FORMATS)}.")
    if os.path.lexists(output):
        raise FileExistsError(f"{output} already exists: choose another name.")
    return output


def write_table(table: pd.DataFrame, path: Path | None) -> None:
    """Without a `path`, print it as CSV."""
    if path is None:
        sys.stdout.write(_csv(table))
        return
    with staged(path.parent) as scratch:
        draft = scratch / path.name
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        elif path.suffix.lower() == ".json":
            rows = table.astype(object).where(table.notna(), None).to_dict("records")
            draft.write_text(json.dumps(rows, indent=1) + "\n", "utf-8")
        else:
            draft.write_text(_csv(table), "utf-8")
