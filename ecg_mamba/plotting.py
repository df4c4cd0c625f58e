"""Signals on ECG paper, at 25 mm/s and 10 mm/mV."""

import os
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.records import runs

MM_PER_SECOND, MM_PER_MV, MM_PER_INCH = 25, 10, 25.4
SECONDS = 10
MAX_LEADS = 16
MAX_SWING = 50  # mm to either side of a baseline; a trace is not drawn past it
MARGIN = 10  # mm, which holds the calibration pulse
COLOURS = ["#333333", "#0b4fa8", "#1a7a3c"]
SHADE = "#8a8a8a"


def _strip(record: Record, lead: int, start: float) -> tuple[np.ndarray, np.ndarray]:
    """x and y in mm, about the strip's own baseline."""
    rate = record["sampling_rate"]
    values = record["signal"][lead, round(start * rate) : round((start + SECONDS) * rate)]
    baseline = 0 if np.isnan(values).all() else np.nanmedian(values)
    return MARGIN + np.arange(len(values)) / rate * MM_PER_SECOND, (values - baseline) * MM_PER_MV


def _beyond_repair(record: Record, lead: int, start: float, x: np.ndarray) -> np.ndarray:
    """The left and right edges, among the strip's `x`, of each stretch that is marked."""
    if "beyond_repair" not in record:
        return np.empty((0, 2))
    marked = record["beyond_repair"][lead, round(start * record["sampling_rate"]) :][: len(x)]
    return x[runs(marked) - np.arange(2)]


def _room(y: np.ndarray) -> float:
    """Whole large squares above the baseline that hold `y`."""
    return 5 * np.ceil((np.clip(np.fmax.reduce(y, initial=0), 0, MAX_SWING) + 1) / 5)


def plot(versions: Mapping[str, Record], path: str | os.PathLike[str], start: float = 0) -> None:
    """Save ten seconds from `start` of some versions of one record, such as before and after."""
    first = next(iter(versions.values()))
    count, length = first["signal"].shape
    duration = length / first["sampling_rate"]
    if not 0 <= start < duration:
        raise ValueError(f"The plot cannot start at {start:g} s: the record lasts {duration:g} s.")
    names = first["leads"] or [f"lead {i + 1}" for i in range(count)]
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    width, top = MARGIN + SECONDS * MM_PER_SECOND + 5, -5.0
    shaded = False
    for lead in range(min(count, MAX_LEADS)):
        for i, (version, record) in enumerate(versions.items()):
            x, y = _strip(record, lead, start)
            colour, level = COLOURS[i % len(COLOURS)], top - 5 - max(_room(y), MM_PER_MV)
            axes.plot(x, level + np.where(np.abs(y) > MAX_SWING, np.nan, y), color=colour, lw=0.7)
            for left, right in _beyond_repair(record, lead, start, x):
                band = level - _room(-y), top
                axes.fill_between([left, right], *band, color=SHADE, alpha=0.35, lw=0, zorder=0.5)
                shaded = True
            pulse = level + MM_PER_MV * np.array([0, 0, 1, 1, 0, 0])
            axes.plot([1, 2.5, 2.5, 7.5, 7.5, 9], pulse, color=colour, lw=0.7)
            label = f"{names[lead]}, {version}"
            axes.text(2, top - 4, label, color=colour, size=9, weight="bold", parse_math=False)
            top = level - _room(-y)
    for step, shade, weight in ((1, "#fbdcdc", 0.3), (5, "#f0a8a8", 0.5)):
        axes.vlines(np.arange(0, width + 1, step), top, -5, shade, lw=weight, zorder=0)
        axes.hlines(np.arange(top, -4, step), 0, width, shade, lw=weight, zorder=0)
    caption = f"{start:g} to {min(start + SECONDS, duration):g} s    25 mm/s    10 mm/mV"
    if shaded:
        caption += "    shaded: beyond repair"
    if count > MAX_LEADS:
        caption += f"    first {MAX_LEADS} of {count} leads"
    axes.text(2, -3.6, caption, size=8)
    axes.text(width - 2, -3.6, "Research software, not a medical device", size=8, ha="right")
    axes.set(xlim=(0, width), ylim=(top, 0))
    axes.set_axis_off()
    figure.set_size_inches(width / MM_PER_INCH, -top / MM_PER_INCH)
    figure.savefig(path, dpi=6 * MM_PER_INCH)  # whole pixels to the millimetre, for an even grid
