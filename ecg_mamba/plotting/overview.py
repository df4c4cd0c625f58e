"""A long record's noise and scores over time."""

import warnings
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from modeling_ecg_mamba.reading import ECG
from modeling_ecg_mamba.sources import BLOCK_SAMPLES

from .paper import MAX_LEADS, NOTICE

COLUMNS, BIN_SECONDS = 720, 2


def _means(values: np.ndarray, size: int) -> np.ndarray:
    """Of each `size` steps along the last axis, without NaN."""
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % size)], constant_values=np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # where all are NaN
        return np.nanmean(padded.reshape(len(values), -1, size), axis=2)


def _noise(before: ECG, after: ECG) -> tuple[np.ndarray, np.ndarray]:
    """For each lead and bin, the power that was removed, and the share that is beyond repair."""
    size, (leads, length) = round(BIN_SECONDS * before.sampling_rate), before.shape
    step, powers, shares = size * max(1, BLOCK_SAMPLES // leads // size), [], []
    for start in range(0, length, step):
        clean = after.read(start, start + step)
        removed = before.read(start, start + step)["signal"] - clean["signal"]
        removed -= _means(removed, size).repeat(size, axis=1)[:, : removed.shape[1]]  # an offset
        powers.append(_means(np.square(removed), size))
        shares.append(_means(clean.get("beyond_repair", np.zeros_like(removed)).astype("f4"), size))
    return np.hstack(powers)[:MAX_LEADS], np.hstack(shares)[:MAX_LEADS]


def _score_rows(scores: Any) -> tuple[list[str], np.ndarray]:
    labels = sorted(each["label"] for each in scores["scores"])
    found = (
        {each["label"]: each["score"] for each in part["scores"] or []}
        for part in scores["segments"]
    )
    return labels, np.fromiter(
        ([part.get(each, np.nan) for each in labels] for part in found), (float, len(labels))
    ).T


def overview_figure(before: ECG, after: ECG, scores: Any = None) -> Figure:
    if before.shape != after.shape:
        raise ValueError(f"The versions differ in shape: {before.shape} and {after.shape}.")
    powers, shares = _noise(before, after)
    names, fraction = before.lead_names[:MAX_LEADS], {"vmin": 0, "vmax": 1}
    panels: list[tuple[str, list[str], np.ndarray, dict[str, Any]]] = [
        ("Noise removed, RMS in mV", names, powers, {"norm": LogNorm(0.01, 1), "cmap": "YlOrRd"}),
        ("Share beyond repair", names, shares, fraction | {"cmap": "Greys"}),
    ]
    if scores:
        panels.append(("Scores of the input", *_score_rows(scores), fraction | {"cmap": "Blues"}))
    heights = [0.75 + 0.22 * max(len(labels), 2) for _, labels, _, _ in panels]
    figure = Figure((10.4, sum(heights) + 0.5), layout="constrained")
    unit, seconds = ("hours", 3600) if before.seconds > 7200 else ("minutes", 60)
    all_axes = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    for axes, (title, labels, values, style) in zip(all_axes, panels, strict=True):
        size = -(-values.shape[1] // COLUMNS)
        means = _means(values, size)
        means = np.sqrt(means).clip(1e-3) if values is powers else means
        end = before.seconds / seconds * means.shape[1] * size / values.shape[1]
        extent = (0, end, len(labels) - 0.5, -0.5)
        image = axes.imshow(means, extent=extent, aspect="auto", interpolation="nearest", **style)
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set_title(title, loc="left", size=10)
        axes.set(facecolor="#cfe8cf", xlim=(0, before.seconds / seconds))
        figure.colorbar(image, pad=0.01, fraction=0.02, aspect=4 * max(len(labels), 2) ** 0.7)
    all_axes[-1].set_xlabel(f"{unit} from the start; green is missing")
    all_axes[0].set_title(NOTICE, loc="right", size=8)
    return figure
