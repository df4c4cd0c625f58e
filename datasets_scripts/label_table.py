"""Reads a user's table of labels, as a spreadsheet saves it."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

RECORD_COLUMNS = ("record", "record_id", "file", "filename", "file_name", "path")
PATIENT_COLUMNS = ("patient", "patient_id", "subject", "subject_id")
NOTE_COLUMNS = ("note", "notes", "remark", "remarks", "comment", "comments")
CLASS_COLUMNS = ("label", "labels", "class", "category")  # whose whole numbers stand for classes
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
UNKNOWN = ("", "na", "n/a", "nan", "null", "#n/a")


class Table(NamedTuple):
    records: list[str]
    patients: list[str] | None
    splits: list[str] | None
    names: list[str]  # of the labels
    values: list[list[float]]  # (records, labels), NaN where unknown
    kind: str  # "single" class a record, "multi"-label, or "regression"


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def _cells(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header, which is the first row that names the records' column, and the rows below it."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8 text: save it as CSV UTF-8.") from None
    for separator in ",;\t|":
        lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [[" ".join(cell.split()) for cell in row] for row in lines if "".join(row).strip()]
        for number, header in enumerate(rows):
            if sum(map(bool, header)) > 1 and {*map(_key, header)} & {*RECORD_COLUMNS}:
                return header, [row for row in rows[number + 1 :] if row != header]
    raise ValueError(f"It needs a header with labels and one of {', '.join(RECORD_COLUMNS)}.")


def _columns(path: Path) -> dict[str, list[str]]:
    header, rows = _cells(path)
    named = {i: name for i, name in enumerate(header) if name}
    if len({*map(_key, named.values())}) < len(named):
        raise ValueError("Two of its columns have one name.")
    for row in rows:
        if any(row[max(named) + 1 :]):
            raise ValueError(f"The row {row} has more cells than the header: quote its lists.")
    return {name: [row[i] if i < len(row) else "" for row in rows] for i, name in named.items()}


def _pop(columns: dict[str, list[str]], keys: Sequence[str]) -> list[str] | None:
    found = [name for key in keys for name in columns if _key(name) == _key(key)]
    if not found:
        return None
    return [columns.pop(name) for name in found][0]


def _number(cell: str) -> float | None:
    if (text := cell.casefold()) in UNKNOWN:
        return math.nan
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{cell} could have a decimal comma or a thousands separator.")
    plain = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", text)
    return float(text.replace(",", ".")) if plain else TRUTHS.get(text)


def _classes(cells: list[str]) -> tuple[list[str], list[list[float]], str]:
    """From a column of class names, with several to a cell if the task is multi-label."""
    listed = [
        [] if cell.casefold() in UNKNOWN else [each.strip() for each in re.split("[;|,]", cell)]
        for cell in cells
    ]
    spelling = {name.casefold(): name for row in reversed(listed) for name in row if name}
    keys, present = sorted(spelling), [{name.casefold() for name in row if name} for row in listed]
    values = [[float(key in row) if row else math.nan for key in keys] for row in present]
    return (
        [spelling[key] for key in keys],
        values,
        "multi" if max(map(len, present)) > 1 else "single",
    )


def _labels(columns: dict[str, list[str]]) -> tuple[list[str], list[list[float]], str]:
    numbers = {name: [*map(_number, cells)] for name, cells in columns.items()}
    for name, cells in columns.items():
        known = {each is None for each in numbers[name] if each == each}
        if len(known) > 1 and not {*map(str.casefold, cells)} & {*TRUTHS}:
            raise ValueError(
                f"Column {name} mixes numbers with {cells[numbers[name].index(None)]!r}."
            )
    texts = [name for name, each in numbers.items() if None in each]
    if texts and len(columns) == 1:
        return _classes(columns[texts[0]])
    if len(columns) == 1 and _key(*columns) in CLASS_COLUMNS:
        (found,) = numbers.values()
        codes = sorted({x for x in found if x is not None and x == x})
        if codes and all(x.is_integer() for x in codes):
            values = [[float(x == code) if x == x else math.nan for code in codes] for x in found]
            return [f"{code:.0f}" for code in codes], values, "single"
    binary = {all(x in (0, 1) or x != x for x in each) for each in numbers.values()}
    if texts or len(binary) != 1:
        raise ValueError(f"Which of {[*columns]} are the labels? To say, pass label_columns=.")
    values = [[float(x or 0) for x in row] for row in zip(*numbers.values(), strict=True)]
    return [*columns], values, "multi" if binary.pop() else "regression"


def read_table(path: Path, label_columns: Sequence[str] | None = None) -> Table:
    try:
        columns = _columns(path)
        records, patients = _pop(columns, RECORD_COLUMNS), _pop(columns, PATIENT_COLUMNS)
        splits = _pop(columns, ["split"])
        if not records or not all(records) or (patients and not all(patients)):
            raise ValueError("It has no rows, or a row lacks its record or its patient.")
        if odd := [each for each in splits or [] if _key(each) not in SPLIT_NAMES]:
            raise ValueError(f"The split {odd[0]!r} is none of train, validation and test.")
        if label_columns is not None:
            wanted = [label_columns] if isinstance(label_columns, str) else label_columns
            chosen = {name: _pop(columns, [name]) or [] for name in wanted}
            if absent := [name for name, cells in chosen.items() if not cells]:
                raise ValueError(f"It has no column {absent[0]!r}.")
            columns = chosen
        else:
            _pop(columns, NOTE_COLUMNS)
        patients = patients and [re.sub(r"^(\d+)\.0$", r"\1", each) for each in patients]
        splits = splits and [SPLIT_NAMES[_key(each)] for each in splits]
        return Table(records, patients, splits, *(_labels(columns) if columns else ([], [], "")))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from error
