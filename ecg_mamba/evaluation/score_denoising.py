"""Scores denoisers on the paper's task: single leads at 360 Hz, against their 1-45 Hz band."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from modeling_ecg_mamba import Record

from ..metrics import distances, mean, resamples, snr
from ..noise import Noise
from ..targets import PROTOCOL_RATE, protocol_target
from .methods import DENOISING, Bench
from .runs import merged
from .tables import Cells, Table, size, sweep, transposed


def _segments(bench: Bench, recipe: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, str]:
    """A seeded choice among all the leads' segments, their patients, and the dataset's notes."""
    data = bench.runs.fields(recipe["parts"])["data"]
    rows = bench.records(data["dataset"], **data.get("options", {}))
    length, segments, patients = round(data["seconds"] * PROTOCOL_RATE), [], []
    for row in rows.select_columns(["signal", "sampling_rate", "leads", "patient_id"]):
        signal = protocol_target(row)["signal"]
        own = signal[:, : signal.shape[1] // length * length].reshape(-1, length)
        own = own[own.std(1) > 0]  # a flat lead has no SNR, nor has one with gaps
        segments.extend(own)
        patients += [row["patient_id"]] * len(own)
    chosen = np.sort(np.random.default_rng(0).permutation(len(segments))[: recipe.get("segments")])
    note = size("segments", owners := np.array(patients)[chosen])
    if data.get("options", {}).get("excerpts"):
        note += " They are a stand-in: the QT Database's excerpts."
    return np.stack([segments[i] for i in chosen]), owners, note


def _measure(bench: Bench, recipe: dict[str, Any]) -> tuple[Cells, str]:
    """Each method's mean SNR and RMSE."""
    whole, patients, note = _segments(bench, recipe)
    # Shorter input is cut from the same noisy segments, so that lengths compare.
    length = round(recipe.get("seconds", 0) * PROTOCOL_RATE) or whole.shape[1]
    noise, level = Noise.from_nstdb(bench.data_dir, bench.split), recipe.get("noise", "medium")
    record: Record = {"signal": whole, "sampling_rate": PROTOCOL_RATE, "leads": None}
    noisy = [
        record | {"signal": part}
        for i, segment in enumerate(whole[:, None])
        for part in noise.add(record | {"signal": segment}, level, i)["signal"].reshape(
            -1, 1, length
        )
    ]
    weights, iqr, cells = resamples(patients), np.subtract(*np.percentile(whole, [75, 25])), {}
    for method in bench.methods(recipe["methods"], DENOISING, recipe["parts"]):
        found = np.reshape(method.denoise(noisy), whole.shape)
        cells[method.name] = {
            "SNR, dB": mean(snr(whole, found), weights),
            "RMSE, IQR": mean(distances(whole, found)["RMSE"] / iqr, weights),
        }
    return cells, note


def score(bench: Bench, title: str, recipe: dict[str, Any]) -> Iterator[Table]:
    if "points" not in recipe:
        cells, note = _measure(bench, recipe)
        reference = recipe["reference"] if recipe.get("reference") in cells else [*cells][-1]
        for own in cells.values():
            own[f"SNR over {reference}"] = own["SNR, dB"] - cells[reference]["SNR, dB"]
        yield Table(title, cells, 3, note, "SNR, dB")
        return
    columns = {}
    for point, changes in recipe["points"].items():
        cells, note = _measure(bench, merged(recipe, changes))
        columns[str(point)] = transposed(cells).get("SNR, dB", {})
    yield from sweep(f"{title}: SNR, dB", transposed(columns), 2, note, recipe)
