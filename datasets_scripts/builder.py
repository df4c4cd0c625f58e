"""What the builders share: the row form, the cache key and the command line."""

import argparse
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from datasets.builder import Key
from datasets.exceptions import DatasetGenerationError

RECORD_FEATURES = {
    "signal": datasets.List(datasets.List(datasets.Value("float32"))),
    "sampling_rate": datasets.Value("float64"),
    "leads": datasets.List(datasets.Value("string")),
    "record_id": datasets.Value("string"),
    "patient_id": datasets.Value("string"),
}
ROWS_PER_TABLE = 128


def find_root(folder: str | Path, marker: str) -> Path:
    """The folder at or below `folder` that holds `marker`, wherever wget or unzip put it."""
    top = Path(folder).expanduser()
    for depth in range(5):
        if len(found := sorted(top.glob("*/" * depth + marker))) > 1:
            raise ValueError(f"{top} holds {marker} more than once: name one of its folders.")
        if found:
            return found[0].parent
    raise FileNotFoundError(f"There is no {marker} in or below {top}.")


def digest_files(paths: Iterable[Path]) -> str:
    """Changes when one of the files is added, removed or rewritten."""
    digest = hashlib.sha256()
    for path in paths:
        if path.exists():
            status = path.stat()
            digest.update(f"{path} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


def _signal_column(signals: list[np.ndarray]) -> pa.Array:
    # Straight from the buffers: a Python list of the samples is a hundred times slower.
    leads = [lead for signal in signals for lead in signal]
    column = pa.array(np.concatenate(leads))
    for parts in (leads, signals):
        column = pa.ListArray.from_arrays(np.cumsum([0, *map(len, parts)]), column)
    return column


class ECGBuilder(datasets.ArrowBasedBuilder):
    """Subclasses give `_info`, `_split_generators` and `rows`, and a dataclass of options."""

    def rows(self, split: str) -> Iterator[dict[str, Any]]:
        raise NotImplementedError

    def _generate_tables(self, split: str) -> Iterator[tuple[Key, pa.Table]]:
        rows, schema = self.rows(split), self.info.features.arrow_schema
        for index in itertools.count():
            if not (batch := list(itertools.islice(rows, ROWS_PER_TABLE))):
                return
            columns = {name: [row[name] for row in batch] for name in schema.names}
            columns["signal"] = _signal_column(columns["signal"])
            yield Key(0, index), pa.table(columns, schema=schema)

    @classmethod
    def load(cls, split: str | None = None, **options: Any) -> Any:
        """A `DatasetDict`, or one split, with each row's signal as a NumPy array."""
        builder = cls(**options)
        try:
            builder.download_and_prepare()
        except DatasetGenerationError as error:  # its own message names no cause
            raise error.__cause__ or error from None
        dataset = builder.as_dataset(split)
        return dataset.with_format("numpy", columns=["signal"], output_all_columns=True)

    @classmethod
    def main(cls, parser: argparse.ArgumentParser) -> None:
        """Build the dataset with the parser's options, and describe it."""
        try:
            print(cls.load(**vars(parser.parse_args())))
        except (OSError, ValueError) as error:
            parser.exit(1, f"error: {error}\n")
