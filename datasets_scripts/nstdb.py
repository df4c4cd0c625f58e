"""The MIT-BIH Noise Stress Test Database."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import datasets

from modeling_ecg_mamba import read

from .annotations import BEAT_SYMBOLS, MARKS, cut, marks, read_annotations
from .builder import ECGBuilder, record_files
from .physionet import locate

NOISE_RECORDS = {"wander": "bw", "muscle": "ma", "motion": "em"}
SPLIT_MINUTES = {"train": (0, 15), "validation": (15, 22.5), "test": (22.5, 30)}


class NSTDB(ECGBuilder):
    """NSTDB: three noise recordings, split by time, and a `stress` split of noisy ECGs."""

    DATABASE = "nstdb"

    def __init__(self, data_dir: str | Path | None = None, **options: Any) -> None:
        root = locate(self.DATABASE, data_dir, "bw.hea", r"(bw|ma|em|11[89]e_?\d+)\.(hea|dat|atr)")
        noises = {kind: root / f"{name}.hea" for kind, name in NOISE_RECORDS.items()}
        entries: dict[str, list[Any]] = {
            split: [(header, kind, minutes) for kind, header in noises.items()]
            for split, minutes in SPLIT_MINUTES.items()
        }
        ecgs = sorted(root.glob("11[89]e*.hea"))
        entries["stress"] = [
            (each, "ecg", None) for each in compress(ecgs, self.present(ecgs, ".atr"))
        ]
        columns = {"kind": datasets.Value("string"), "start_seconds": datasets.Value("float64")}
        files = record_files([*noises.values(), *ecgs], ".atr")
        super().__init__(entries, columns | {"beats": MARKS}, files, None, **options)

    def rows(self, entry: Any) -> Iterator[dict[str, Any]]:
        header, kind, minutes = entry
        record, names = read(header), {"record_id": header.stem, "patient_id": header.stem[:3]}
        row = {**record, **names, "kind": kind, "start_seconds": 0.0, "beats": []}
        if minutes:
            yield cut(row, *(round(60 * each * record["sampling_rate"]) for each in minutes))
        else:
            length = record["signal"].shape[1]
            yield row | {"beats": marks(read_annotations(header, "atr"), length, BEAT_SYMBOLS)}


if __name__ == "__main__":
    NSTDB.main()
