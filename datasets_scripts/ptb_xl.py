"""PTB-XL."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import pandas as pd

from modeling_ecg_mamba import read

from .builder import ECGBuilder, class_list, record_files
from .physionet import locate

SUPERCLASSES = ["NORM", "MI", "STTC", "CD", "HYP"]
NOISE_FLAGS = ["baseline_drift", "static_noise", "burst_noise", "electrodes_problems"]
FOLDS = {"train": range(1, 9), "validation": [9], "test": [10]}
FILE_COLUMNS = {100: "filename_lr", 500: "filename_hr"}
TABLES = ("ptbxl_database.csv", "scp_statements.csv")


class PTBXL(ECGBuilder):
    """PTB-XL: 12-lead ECGs of 10 s, with diagnoses, noise flags and the official folds."""

    DATABASE = "ptb-xl"

    def __init__(
        self,
        data_dir: str | Path | None = None,
        sampling_rate: int = 100,
        drop_noisy: bool = False,
        **options: Any,
    ) -> None:
        if sampling_rate not in FILE_COLUMNS:
            raise ValueError(f"PTB-XL comes at 100 or 500 Hz, not {sampling_rate}.")
        needed = "|".join([*TABLES, rf"records{sampling_rate:.0f}/.*\.(hea|dat)"])
        root = locate(self.DATABASE, data_dir, TABLES[0], needed)
        table, statements = (
            pd.read_csv(root / TABLES[0]),
            pd.read_csv(root / TABLES[1], index_col=0),
        )
        if drop_noisy:
            table = table[
                self.keep(table[NOISE_FLAGS].isna().all(axis=1), "which have a noise flag")
            ]
        headers = [f"{root}/{name}.hea" for name in table[FILE_COLUMNS[sampling_rate]]]
        table = table.assign(header=headers)[self.present(headers)]
        if (limit := options.get("limit")) is not None:  # here too, to look at fewer files
            table = table.groupby("strat_fold").head(max(1, limit))
        self.superclass_of = statements.diagnostic_class.to_dict()
        self.vocabularies = {
            "superclasses": SUPERCLASSES,
            "diagnostic": [*statements.index[statements.diagnostic == 1]],
            "statements": [*statements.index],
        }
        columns = {
            "fold": datasets.Value("int8"),
            "labels": datasets.List(datasets.Value("float32")),
            **{column: class_list(names) for column, names in self.vocabularies.items()},
            **dict.fromkeys(NOISE_FLAGS, datasets.Value("bool")),
        }
        entries = {
            split: table[table.strat_fold.isin(folds)].to_dict("records")
            for split, folds in FOLDS.items()
        }
        files = [*(f"{root}/{name}" for name in TABLES), *record_files(table.header)]
        super().__init__(entries, columns, files, (sampling_rate, drop_noisy), **options)

    def rows(self, entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
        # Every listed statement counts: a likelihood of 0 means unknown, not absent.
        codes = set(ast.literal_eval(entry["scp_codes"]))
        classes = {self.superclass_of[code] for code in codes}
        present = {"superclasses": classes, "diagnostic": codes, "statements": codes}
        yield {
            **read(entry["header"]),
            "record_id": str(entry["ecg_id"]),
            "patient_id": str(int(entry["patient_id"])),
            "fold": entry["strat_fold"],
            "labels": [float(name in classes) for name in SUPERCLASSES],
            **{
                column: [i for i, name in enumerate(names) if name in present[column]]
                for column, names in self.vocabularies.items()
            },
            **{flag: pd.notna(entry[flag]) for flag in NOISE_FLAGS},
        }


if __name__ == "__main__":
    PTBXL.main(
        sampling_rate={"type": int, "choices": FILE_COLUMNS},
        drop_noisy={"action": "store_true", "help": "leave out flagged records"},
    )
