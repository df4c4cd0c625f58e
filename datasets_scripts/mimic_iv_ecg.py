"""MIMIC-IV-ECG."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from modeling_ecg_mamba.reading import ECGFile
from modeling_ecg_mamba.records import check_rate

from .annotations import resample
from .builder import SPLITS, ECGBuilder, record_files, split_by_hash
from .physionet import locate

RECORD_LIST = "record_list.csv"


class MIMICIVECG(ECGBuilder):
    """MIMIC-IV-ECG: about 800,000 12-lead ECGs of 10 s, without labels."""

    DATABASE = "mimic-iv-ecg"

    def __init__(
        self,
        data_dir: str | Path | None = None,
        download: bool = False,
        sampling_rate: float | None = None,
        **options: Any,
    ) -> None:
        if data_dir is None and not download:
            raise ValueError("MIMIC-IV-ECG is about 90 GB: pass data_dir=, or else download=True.")
        self.sampling_rate = None if sampling_rate is None else check_rate(sampling_rate)
        needed = rf"{RECORD_LIST}|files/.*\.(hea|dat)"
        self.root = locate(self.DATABASE, data_dir, RECORD_LIST, needed)
        columns = ["subject_id", "study_id", "path"]
        table = pd.read_csv(self.root / RECORD_LIST, dtype=str, usecols=columns)[columns]
        table = table[self.present(map(self._header, table.path))]
        splits = table.subject_id.map(lambda patient: split_by_hash(patient, 5))
        entries = {name: table[splits == name].to_numpy() for name in SPLITS}
        listed = (self.root / RECORD_LIST).stat().st_mtime_ns
        files = record_files(map(self._header, table.path))
        super().__init__(entries, {}, files, (sampling_rate, listed), **options)

    def _header(self, path: str) -> Path:
        return self.root / f"{path}.hea"

    def rows(self, entry: Any) -> Iterator[dict[str, Any]]:
        patient, study, path = entry
        # One nearly flat record among 800,000 must not stop the build.
        record = ECGFile(self._header(path), check_unit=False).read()
        row = {**record, "record_id": study, "patient_id": patient}
        yield resample(row, self.sampling_rate) if self.sampling_rate else row


if __name__ == "__main__":
    MIMICIVECG.main(
        download={"action": "store_true", "help": "fetch all of it, about 90 GB"},
        sampling_rate={"type": float, "help": "resample the records"},
    )
