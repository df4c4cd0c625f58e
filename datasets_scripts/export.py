"""Writes a dataset as Parquet with a card, in the layout that `datasets.load_dataset` reads."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import DatasetCardData

from modeling_ecg_mamba.card import plain

FILE_BYTES = 2**29  # before compression


def _write_split(tables: Iterator[pa.Table], split: str, folder: Path) -> int:
    rows = 0
    for number, first in enumerate(tables):
        with pq.ParquetWriter(
            folder / f"{split}-{number:05}.parquet", first.schema, compression="zstd"
        ) as writer:
            size = 0
            for table in itertools.chain([first], tables):
                writer.write_table(table)
                rows, size = rows + len(table), size + table.nbytes
                if size >= FILE_BYTES:
                    break
    return rows


def _card(info: datasets.DatasetInfo, counts: dict[str, int]) -> str:
    files = [{"split": split, "path": f"data/{split}-*"} for split in counts]
    configs = [{"config_name": "default", "data_files": files}]
    data = DatasetCardData(license=info.license or None, tags=["ecg"], configs=configs)
    sections = [
        f"---\n{data.to_yaml()}\n---",
        "# ECG records",
        plain(info.description),
        "Each row's `signal` is (leads, time) in mV at its `sampling_rate`, with NaN where\n"
        "missing. It was prepared by ecg-mamba, for research and not for medical use.",
        "\n".join(
            ["| Split | Rows |", "|---|--:|", *(f"| {s} | {n:,} |" for s, n in counts.items())]
        ),
    ]
    if info.citation:
        sections += ["## Credit and licence", info.citation]
    return "\n\n".join(sections) + "\n"


def write_parquet(
    splits: Mapping[str, Iterator[pa.Table]], info: datasets.DatasetInfo, folder: Path
) -> Path:
    """`folder` appears once it is whole."""
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty: choose a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        draft = Path(scratch, "dataset")
        (draft / "data").mkdir(parents=True)
        counts = {name: _write_split(each, name, draft / "data") for name, each in splits.items()}
        counts = {name: count for name, count in counts.items() if count}
        (draft / "README.md").write_text(_card(info, counts), "utf-8")
        draft.replace(folder)
    return folder
