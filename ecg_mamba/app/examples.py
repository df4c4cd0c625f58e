"""Synthetic records to try the page on."""

from collections.abc import Callable

import numpy as np

from datasets_scripts.synthetic import synthetic_record
from modeling_ecg_mamba import Record

from ..noise import Noise


def _noisy(seconds: float, level: str | dict[str, float]) -> Record:
    clean = synthetic_record(seed=3, seconds=seconds)
    clean["signal"] -= clean["signal"].mean()
    return Noise.synthetic("test").add(clean | {"leads": ["II"]}, level, seed=0)


def _loose_electrode() -> Record:
    record = _noisy(20, "light")
    time = np.arange(record["signal"].shape[1]) / record["sampling_rate"]
    artefact = _noisy(20, {"motion": -14})["signal"]
    return record | {"signal": np.where(abs(time - 6) < 1.5, artefact, record["signal"])}


EXAMPLES: dict[str, Callable[[], Record]] = {
    "Medium noise": lambda: _noisy(10, "medium"),
    "A loose electrode": _loose_electrode,
    "Five minutes": lambda: _noisy(300, "strong"),
}
