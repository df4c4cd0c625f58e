"""The St Petersburg INCART 12-lead Arrhythmia Database."""

import math
import re
from itertools import compress
from pathlib import Path
from typing import Any

import datasets
import wfdb

from modeling_ecg_mamba import read

from .annotations import BEAT_SYMBOLS, Row, marks, read_annotations
from .builder import class_list
from .holter import OPTIONS, HolterBuilder
from .physionet import locate
from .ptb_xl import SUPERCLASSES

HEADERS = "I[0-9][0-9].hea"
# Ours. In these headers "transient ischemic attack" means angina, and a blocked APC is no block.
SIGNS = {
    "MI": r"\bMI\b",
    "STTC": r"ischemic attack|angina|\bST\b|negative T",
    "CD": r"\bblocks?\b|WPW",
    "HYP": r"hypertrophy",
}
_FIRST_LINE = re.compile(r"<age>:\s*(\d+)?.*?<sex>:\s*(\w)?(?:.*?<diagnoses>:?(.*))?")
_PATIENT = re.compile(r"patient\s+(\d+)", re.IGNORECASE)


def _comments(header: Path) -> Row:
    try:
        first, second, *rest = (line.strip() for line in wfdb.read_header(header).comments)
    except (ValueError, IndexError):
        first, second, rest = "", "", []
    person, patient = _FIRST_LINE.match(first), _PATIENT.match(second)
    if not person or not patient:
        raise ValueError(f"{header} lacks INCART's comments on the age, sex and patient.")
    age, sex, diagnoses = person.groups()
    return {
        "patient_id": patient[1],
        "age": age and int(age),
        "sex": sex,
        "diagnoses": (diagnoses or "").strip() or None,
        "findings": " ".join(rest),
    }


def _labels(diagnoses: str | None, findings: str) -> list[float]:
    """1, 0 or NaN for unknown. A record without diagnoses is unknown, and none is known normal."""
    text = f"{diagnoses or ''}, {findings}"
    found = [bool(re.search(SIGNS[name], text, re.IGNORECASE)) for name in SUPERCLASSES[1:]]
    absent = 0.0 if diagnoses else math.nan
    return [0.0 if any(found) else math.nan, *(1.0 if each else absent for each in found)]


class INCART(HolterBuilder):
    """INCART: 12-lead Holter records of 30 minutes, with beats, diagnoses and findings."""

    DATABASE = "incart"

    def __init__(self, data_dir: str | Path | None = None, **options: Any) -> None:
        root = locate(self.DATABASE, data_dir, HEADERS, r"(files/)?I\d\d\.(hea|dat|atr)")
        found = sorted(root.glob(HEADERS))
        headers: dict[str, list[Path]] = {"train": [], "validation": [], "test": []}
        for header in compress(found, self.present(found, ".atr")):
            rest = int(_comments(header)["patient_id"]) % 5
            headers[{0: "test", 4: "validation"}.get(rest, "train")].append(header)
        columns = {
            "age": datasets.Value("int16"),
            **dict.fromkeys(["sex", "diagnoses", "findings"], datasets.Value("string")),
            "labels": datasets.List(datasets.Value("float32")),
            **dict.fromkeys(["superclasses", "unknown_superclasses"], class_list(SUPERCLASSES)),
        }
        super().__init__(headers, columns, **options)

    def whole(self, header: Path) -> Row:
        record, comments = read(header), _comments(header)
        labels = _labels(comments["diagnoses"], comments["findings"])
        return {
            **record,
            **comments,
            "beats": marks(
                read_annotations(header, "atr"), record["signal"].shape[1], BEAT_SYMBOLS
            ),
            "labels": labels,
            "superclasses": [i for i, label in enumerate(labels) if label == 1],
            "unknown_superclasses": [i for i, label in enumerate(labels) if math.isnan(label)],
        }


if __name__ == "__main__":
    INCART.main(**OPTIONS)
