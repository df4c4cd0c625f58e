"""A user's own records."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets

from modeling_ecg_mamba.reading import find_records, read

from .builder import SPLITS, ECGBuilder, class_list, record_files, split_by_hash
from .label_table import Table, read_table

DEFAULT_TABLE = "labels.csv"


def _match(names: list[str], headers: dict[str, Path]) -> list[str | None]:
    """The record that each name in a table means: by its path, or else by the end of its path."""
    endings = defaultdict(list)
    for record in headers:
        parts = record.casefold().split("/")
        for start in range(len(parts)):
            endings["/".join(parts[start:])].append(record)
    matched: list[str | None] = []
    for name in names:
        stem = name.replace("\\", "/").removeprefix("./")
        stem = stem[:-4] if stem[-4:].lower() in (".hea", ".dat", ".mat") else stem
        found = [stem] if stem in headers else endings.get(stem.casefold(), [])
        if len(found) > 1:
            raise ValueError(
                f"{name} could be {found[0]} or {found[1]}: give its path in the table."
            )
        matched.append(found[0] if found else None)
    return matched


class Folder(ECGBuilder):
    """A folder of WFDB records, with labels from a table."""

    def __init__(
        self,
        data_dir: str | Path | None = None,
        table: str | Path | None = None,
        label_columns: Sequence[str] | None = None,
        sampling_rate: float | None = None,
        units: str | None = None,
        leads: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if data_dir is None or not (root := Path(data_dir).expanduser().resolve()).is_dir():
            raise FileNotFoundError(f"There is no folder {data_dir}: pass data_dir=.")
        self.reading: dict[str, Any] = {
            "sampling_rate": sampling_rate,
            "units": units,
            "leads": leads,
        }
        self.headers = {
            header.relative_to(root).with_suffix("").as_posix(): header
            for header in find_records(root, [".hea"])
        }
        self.table = self._read(root, table, label_columns)
        matched = _match(self.table.records, self.headers)
        self.keep(
            [each is not None for each in matched], "which the table names but the folder lacks"
        )
        named = set(matched)
        self.keep([each in named for each in self.headers], "which the table does not name")
        files = record_files(self.headers.values(), ".mat")
        choices = (self.table, self.reading)
        super().__init__(self._entries(matched), self._columns(), files, choices, **options)

    def _read(self, root: Path, table: str | Path | None, columns: Sequence[str] | None) -> Table:
        if table is not None:
            path = Path(table).expanduser()
            return read_table(root / path if (root / path).exists() else path, columns)
        for path in root.iterdir():
            if path.name.lower() == DEFAULT_TABLE:
                return read_table(path, columns)
        self.note(f"There is no {DEFAULT_TABLE}, so the rows have no labels.")
        return Table(list(self.headers), None, None, [], [], "")

    def _entries(self, matched: list[str | None]) -> dict[str, list[Any]]:
        table, seen = self.table, set()
        split_of: dict[str, str] = {}
        entries: dict[str, list[Any]] = {name: [] for name in SPLITS}
        if not table.patients:
            self.note("Without a patient column, each record counts as a patient of its own.")
        for number, record in enumerate(matched):
            if record is None:
                continue
            if record in seen:
                raise ValueError(f"The table names {record} twice.")
            seen.add(record)
            patient = table.patients[number] if table.patients else record
            split = table.splits[number] if table.splits else split_by_hash(patient.casefold())
            if split_of.setdefault(patient.casefold(), split) != split:
                raise ValueError(f"The table puts patient {patient} in more than one split.")
            entries[split].append((number, record, patient))
        return entries

    def _columns(self) -> dict[str, Any]:
        names, kind = self.table.names, self.table.kind
        if not names:
            return {}
        vector = datasets.List(datasets.Value("float32"))
        columns = {"labels": datasets.ClassLabel(names=names) if kind == "single" else vector}
        columns["label_names"] = datasets.List(datasets.Value("string"))
        if kind != "regression":
            columns |= dict.fromkeys(["classes", "unknown_classes"], class_list(names))
        return columns

    def rows(self, entry: Any) -> Iterator[dict[str, Any]]:
        number, record, patient = entry
        values = self.table.values[number] if self.table.names else []
        classes = [i for i, value in enumerate(values) if value == 1]
        yield {
            **read(self.headers[record], **self.reading),
            "record_id": record,
            "patient_id": patient,
            "labels": next(iter(classes), -1) if self.table.kind == "single" else values,
            "label_names": self.table.names,
            "classes": classes,
            "unknown_classes": [i for i, value in enumerate(values) if math.isnan(value)],
        }


if __name__ == "__main__":
    Folder.main(
        data_dir={},
        table={"help": f"default: {DEFAULT_TABLE} in the folder"},
        label_columns={"nargs": "+"},
        sampling_rate={"type": float, "help": "if the files have none"},
        units={"help": "if the files have none"},
        leads={"nargs": "+", "help": "if the files name none"},
    )
