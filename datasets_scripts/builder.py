"""What the builders share: the row form, the cache key, streaming, export and the command line."""

import argparse
import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from datasets.builder import Key
from datasets.exceptions import DatasetGenerationError

from modeling_ecg_mamba.credits import DATABASES

from .export import write_parquet

RECORD_FEATURES = {
    "signal": datasets.List(datasets.List(datasets.Value("float32"))),
    "sampling_rate": datasets.Value("float64"),
    "leads": datasets.List(datasets.Value("string")),
    "record_id": datasets.Value("string"),
    "patient_id": datasets.Value("string"),
}
SPLITS = ("train", "validation", "test")
TABLE_BYTES, TABLE_ROWS = 2**24, 128  # of the rows that are in memory at once
MAX_SHARDS = 256  # that a stream's workers share out

logger = logging.getLogger(__name__)


def class_list(names: Sequence[str]) -> Any:
    return datasets.List(datasets.ClassLabel(names=list(names)))


def split_by_hash(patient: str, percent_held_out: int = 10) -> str:
    """A split that depends on the patient alone, so that it holds when records are added."""
    draw = int.from_bytes(hashlib.sha256(patient.encode()).digest()[:8]) % 100
    return {0: "test", 1: "validation"}.get(draw // percent_held_out, "train")


def record_files(headers: Iterable[str | Path], *suffixes: str) -> Iterator[str]:
    # As text, because pathlib takes seconds over PTB-XL's files.
    stems = (os.path.splitext(header)[0] for header in headers)
    return (stem + kind for stem in stems for kind in (".hea", ".dat", *suffixes))


def _digest(options: Any, files: Iterable[str | Path]) -> str:
    """Changes with the options, and when one of the files is added, removed or rewritten."""
    digest = hashlib.sha256(repr(options).encode())
    for path in filter(os.path.exists, files):
        status = os.stat(path)
        digest.update(f"{path} {status.st_size} {status.st_mtime_ns}".encode(errors="replace"))
    return digest.hexdigest()[:16]


def _signal_column(signals: list[np.ndarray]) -> pa.Array:
    # Straight from the buffers: a Python list of the samples is a hundred times slower.
    leads = [lead for signal in signals for lead in signal]
    column = pa.array(np.concatenate(leads))
    for parts in (leads, signals):
        column = pa.ListArray.from_arrays(np.cumsum([0, *map(len, parts)]), column)
    return column


class ECGBuilder(datasets.ArrowBasedBuilder):
    """A subclass lists each split's entries, such as headers, and turns an entry into rows."""

    VERSION = datasets.Version("1.0.0")
    DATABASE: str | None = None  # its key in DATABASES
    notes: tuple[str, ...] = ()

    def __init__(
        self,
        entries: Mapping[str, Sequence[Any]],
        columns: dict[str, Any],
        files: Iterable[str | Path],
        choices: Any,
        cache_dir: str | Path | None = None,
        limit: int | None = None,
    ) -> None:
        """`files` and `choices` are all that the rows depend on, but for `limit`."""
        if limit is not None:
            if limit < 1:
                raise ValueError(f"limit must be at least 1, not {limit}.")
            entries = {split: each[:limit] for split, each in entries.items()}
            choices = choices, limit
        self.entries = {split: each for split, each in entries.items() if len(each)}
        if not self.entries:
            raise FileNotFoundError(" ".join(["There are no records to load.", *self.notes]))
        self.columns = RECORD_FEATURES | columns
        self.schema = datasets.Features(self.columns).arrow_schema
        super().__init__(cache_dir and str(cache_dir), config_id=_digest(choices, files))

    def rows(self, entry: Any) -> Iterator[dict[str, Any]]:
        raise NotImplementedError

    def note(self, text: str) -> None:
        """Tell the user now, and in the dataset's description."""
        self.notes += (text,)
        logger.warning(f"{type(self).__name__}: {text}")

    def keep(self, kept: Sequence[bool], reason: str) -> list[bool]:
        if dropped := len(kept) - sum(kept):
            self.note(f"It dropped {dropped} of {len(kept)} records, {reason}.")
        return list(kept)

    def present(self, headers: Iterable[str | Path], *suffixes: str) -> list[bool]:
        whole = [all(map(os.path.exists, record_files([each], *suffixes))) for each in headers]
        return self.keep(whole, "whose files are absent")

    def _info(self) -> datasets.DatasetInfo:
        source = DATABASES.get(self.DATABASE or "")
        return datasets.DatasetInfo(
            description=" ".join([(self.__doc__ or "").split("\n")[0], *self.notes]),
            features=datasets.Features(self.columns),
            homepage=source.url if source else "",
            license=source.licence if source else "",
            citation=source.credit if source else "",
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generators = []
        for split, entries in self.entries.items():
            size = -(-len(entries) // MAX_SHARDS)
            shards = [(split, start, start + size) for start in range(0, len(entries), size)]
            generators.append(datasets.SplitGenerator(split, gen_kwargs={"shards": shards}))
        return generators

    def _generate_tables(
        self, shards: list[tuple[str, int, int]]
    ) -> Iterator[tuple[Key, pa.Table]]:
        for number, (split, start, stop) in enumerate(shards):
            for index, table in enumerate(self.tables(self.entries[split][start:stop])):
                yield Key(number, index), table

    def tables(self, entries: Iterable[Any]) -> Iterator[pa.Table]:
        batch, size = [], 0
        for entry in entries:
            for row in self.rows(entry):
                batch.append(row)
                size += row["signal"].nbytes
                if size >= TABLE_BYTES or len(batch) == TABLE_ROWS:
                    yield self._table(batch)
                    batch, size = [], 0
        if batch:
            yield self._table(batch)

    def _table(self, rows: list[dict[str, Any]]) -> pa.Table:
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in self.schema.names}
        return pa.table(columns | {"signal": _signal_column(columns["signal"])}, schema=self.schema)

    def load(self, split: str | None = None, streaming: bool = False) -> Any:
        """A `DatasetDict`, or one split, with each row's signal as a NumPy array."""
        if streaming:
            return self.as_streaming_dataset(split).with_format("numpy")
        try:
            self.download_and_prepare()
        except DatasetGenerationError as error:  # its own message names no cause
            raise error.__cause__ or error from None
        dataset = self.as_dataset(split)
        return dataset.with_format("numpy", columns=["signal"], output_all_columns=True)

    def export(self, folder: str | Path) -> Path:
        """Write Parquet files and a card into a new folder, straight from the records."""
        tables = {split: self.tables(entries) for split, entries in self.entries.items()}
        return write_parquet(tables, self.info, Path(folder).expanduser())

    @classmethod
    def main(cls, **options: dict[str, Any]) -> None:
        """Build or export the dataset. `options` are the arguments of each `add_argument`."""
        parser = argparse.ArgumentParser(
            description=cls.__doc__,
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if cls.DATABASE:
            help = "default: download it from PhysioNet"
            parser.add_argument("data_dir", nargs="?", default=None, help=help)
        for name, arguments in options.items():
            parser.add_argument(
                name if name == "data_dir" else f"--{name}".replace("_", "-"), **arguments
            )
        parser.add_argument("--export", metavar="DIR", help="write Parquet and a card there")
        chosen = vars(parser.parse_args())
        folder = chosen.pop("export", None)
        try:
            builder = cls(**chosen)
            print(builder.export(folder) if folder else builder.load())
        except (OSError, ValueError) as error:
            parser.exit(1, f"error: {error}\n")
