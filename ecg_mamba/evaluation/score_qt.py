"""Scores denoisers on the QT benchmark."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from modeling_ecg_mamba import Record

from .. import qt_protocol as qt
from ..metrics import distances, mean, resamples
from .methods import DENOISING, Bench
from .tables import Table, over_row, size

MEASURES = ("SSD", "MAD", "PRD", "cosine")


def score(bench: Bench, title: str, recipe: dict[str, Any]) -> Iterator[Table]:
    by_record = qt.load_beats(bench.data_dir, bench.split, **recipe.get("options", {}))
    some = slice(recipe.get("beats"))  # of each record
    clean = qt.framed(beat for beats in by_record.values() for beat in beats[some])
    patients = [name for name, beats in by_record.items() for _ in beats[some]]
    weights, halves = resamples(patients), defaultdict(list)
    for channel in (0, 1):
        noisy = qt.noisy_beats(clean, qt.load_wander(bench.data_dir, bench.split, channel), channel)
        records: list[Record] = [
            {"signal": beat, "sampling_rate": qt.RATE, "leads": None} for beat in noisy[:, None]
        ]
        for method in bench.methods(recipe["methods"], DENOISING, f"channel-{channel}"):
            found = distances(clean, np.concatenate(method.denoise(records)))
            halves[method.name].append({name: mean(found[name], weights) for name in MEASURES})
    pooled = {
        method: {name: (first[name] + second[name]) / 2 for name in MEASURES}
        for method, (first, second) in halves.items()
    }
    note = f"{size('beats', patients)} Each is scored under both noises."
    yield Table(title, pooled, 3, note, "SSD")
    yield Table(f"{title}, over {recipe['reference']}", over_row(pooled, recipe["reference"]), 3)
    for channel in (0, 1):
        cells = {method: both[channel] for method, both in halves.items()}
        yield Table(f"{title}, noise of channel {1 - channel} alone", cells, 3)
