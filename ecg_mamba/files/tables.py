"""Writes rows of results as CSV, JSON or Parquet."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

FORMATS = (".csv", ".json", ".parquet")


def as_text(cell: Any) -> Any:
    """A quote before what a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if risky else cell


def as_csv(table: pd.DataFrame) -> str:
    text = table.select_dtypes(exclude="number").map(as_text)
    return table.assign(**text).rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def table_path(output: Path, default_name: str) -> Path:
    """`output`, or a file in it if it names a folder."""
    if output.is_dir() or not output.suffix:
        output /= default_name
    if output.suffix.lower() not in FORMATS:
        raise ValueError(f"{output} must be a folder, or end in {', '.join(FORMATS)}.")
    return output


def write_table(table: pd.DataFrame, path: Path, suffix: str) -> None:
    if suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif suffix == ".json":
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        path.write_text(json.dumps(rows, indent=1) + "\n", "utf-8")
    else:
        path.write_text(as_csv(table), "utf-8")
