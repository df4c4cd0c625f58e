"""PTB-XL: 12-lead ECGs of 10 s, with diagnoses, noise flags and the official folds."""

import argparse
import ast
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import pandas as pd

from modeling_ecg_mamba import read

from .builder import RECORD_FEATURES, ECGBuilder, digest_files, find_root

SUPERCLASSES = ["NORM", "MI", "STTC", "CD", "HYP"]
NOISE_FLAGS = ["baseline_drift", "static_noise", "burst_noise", "electrodes_problems"]
FOLDS = {"train": range(1, 9), "validation": [9], "test": [10]}
FILE_COLUMNS = {100: "filename_lr", 500: "filename_hr"}
DATABASE, STATEMENTS = "ptbxl_database.csv", "scp_statements.csv"

logger = logging.getLogger(__name__)


@dataclass
class PTBXLConfig(datasets.BuilderConfig):
    sampling_rate: int = 100
    drop_noisy: bool = False
    files_digest: str = ""  # ties the cache to the files


class PTBXL(ECGBuilder):
    BUILDER_CONFIG_CLASS = PTBXLConfig
    VERSION = datasets.Version("1.0.0")

    def __init__(
        self,
        data_dir: str | Path | None = None,
        sampling_rate: int = 100,
        drop_noisy: bool = False,
        **options: Any,
    ) -> None:
        if data_dir is None:
            raise ValueError("PTB-XL needs data_dir: get it from physionet.org/content/ptb-xl.")
        if sampling_rate not in FILE_COLUMNS:
            raise ValueError(f"PTB-XL comes at 100 or 500 Hz, not {sampling_rate}.")
        root = find_root(data_dir, DATABASE).resolve()
        self.statements = pd.read_csv(root / STATEMENTS, index_col=0)
        self.table = pd.read_csv(root / DATABASE)
        if drop_noisy:
            self.table = self.table[self.table[NOISE_FLAGS].isna().all(axis=1)]
        headers = [root / f"{name}.hea" for name in self.table[FILE_COLUMNS[sampling_rate]]]
        listed = len(headers)
        self.table = self.table.assign(header=headers)[[header.exists() for header in headers]]
        if self.table.empty:
            raise FileNotFoundError(f"{root} holds none of PTB-XL's {sampling_rate} Hz records.")
        if absent := listed - len(self.table):
            logger.warning(f"PTB-XL: dropped {absent} of {listed} records, whose files are absent.")
        files = [path.with_suffix(kind) for path in self.table.header for kind in (".hea", ".dat")]
        digest = digest_files([root / DATABASE, root / STATEMENTS, *files])
        super().__init__(
            sampling_rate=sampling_rate, drop_noisy=drop_noisy, files_digest=digest, **options
        )

    def _vocabularies(self) -> dict[str, list[str]]:
        codes = self.statements.index
        diagnostic = codes[self.statements.diagnostic == 1]
        return {"superclasses": SUPERCLASSES, "diagnostic": [*diagnostic], "statements": [*codes]}

    def _info(self) -> datasets.DatasetInfo:
        features = RECORD_FEATURES | {
            "fold": datasets.Value("int8"),
            "labels": datasets.List(datasets.Value("float32")),
            **{
                column: datasets.List(datasets.ClassLabel(names=names))
                for column, names in self._vocabularies().items()
            },
            **{flag: datasets.Value("bool") for flag in NOISE_FLAGS},
        }
        return datasets.DatasetInfo(
            description=__doc__,
            features=datasets.Features(features),
            homepage="https://physionet.org/content/ptb-xl/",
            license="CC BY 4.0",
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(split, gen_kwargs={"split": split})
            for split, folds in FOLDS.items()
            if self.table.strat_fold.isin(folds).any()
        ]

    def rows(self, split: str) -> Iterator[dict[str, Any]]:
        vocabularies = self._vocabularies()
        superclass_of = self.statements.diagnostic_class.to_dict()
        for entry in self.table[self.table.strat_fold.isin(FOLDS[split])].to_dict("records"):
            # Every listed statement counts: a likelihood of 0 means unknown, not absent.
            codes = set(ast.literal_eval(entry["scp_codes"]))
            classes = {superclass_of[code] for code in codes}
            present = {"superclasses": classes, "diagnostic": codes, "statements": codes}
            yield {
                **read(entry["header"]),
                "record_id": str(entry["ecg_id"]),
                "patient_id": str(int(entry["patient_id"])),
                "fold": entry["strat_fold"],
                "labels": [float(name in classes) for name in SUPERCLASSES],
                **{
                    column: [i for i, name in enumerate(names) if name in present[column]]
                    for column, names in vocabularies.items()
                },
                **{flag: pd.notna(entry[flag]) for flag in NOISE_FLAGS},
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir")
    parser.add_argument("--sampling-rate", type=int, choices=FILE_COLUMNS, default=100)
    parser.add_argument("--drop-noisy", action="store_true", help="leave out flagged records")
    PTBXL.main(parser)
