"""The QT Database."""

from itertools import compress
from pathlib import Path
from typing import Any

import datasets

from modeling_ecg_mamba import read

from . import european_st_t
from .annotations import BEAT_SYMBOLS, MARKS, Row, marks, read_annotations
from .builder import SPLITS
from .holter import OPTIONS, HolterBuilder
from .physionet import locate

BENCHMARK_TEST = (  # of DeepFilter's protocol
    "sel123 sel233 sel302 sel307 sel820 sel853 sel16420 sel16795 sele0106 sele0121 sel32 sel49 "
    "sel14046 sel15814"
)
VALIDATION = "sel114 sel221 sel306 sel811 sel871 sel16273 sel36 sel44 sel14172"


def split_of(name: str) -> str:
    """Test patients of the benchmark, of European ST-T and of our MIT-BIH figures stay in test."""
    if name in (*BENCHMARK_TEST.split(), "sel100"):
        return "test"
    if name.startswith("sele"):
        return european_st_t.split_of(name)
    return "validation" if name in VALIDATION.split() else "train"


class QT(HolterBuilder):
    """The QT Database: two-lead records of 15 minutes, with beats and the bounds of waves."""

    DATABASE = "qt"
    ANNOTATORS = (".atr", ".q1c", ".pu1")

    def __init__(self, data_dir: str | Path | None = None, **options: Any) -> None:
        root = locate(self.DATABASE, data_dir, "sel*.hea", r"sele?\d+\.(hea|dat|atr|q1c|pu1)")
        found = sorted(root.glob("sel*.hea"))
        found = list(compress(found, self.present(found, ".q1c", ".pu1")))
        headers = {name: [each for each in found if split_of(each.stem) == name] for name in SPLITS}
        columns = {
            "waves": MARKS,
            "automatic_waves": MARKS,
            "benchmark_test": datasets.Value("bool"),
        }
        super().__init__(headers, columns, **options)

    def whole(self, header: Path) -> Row:
        record, name = read(header), header.stem
        length, has_beats = record["signal"].shape[1], header.with_suffix(".atr").exists()
        return {
            **record,
            "patient_id": european_st_t.subject(name) if name.startswith("sele") else name,
            "beats": marks(read_annotations(header, "atr"), length, BEAT_SYMBOLS)
            if has_beats
            else [],
            "waves": marks(read_annotations(header, "q1c"), length),
            "automatic_waves": marks(read_annotations(header, "pu1"), length),
            "benchmark_test": name in BENCHMARK_TEST.split(),
        }


if __name__ == "__main__":
    QT.main(**OPTIONS)
