"""Signals on ECG paper, at 25 mm/s and 10 mm/mV."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.leads import STANDARD_LEADS, standard_lead
from modeling_ecg_mamba.reading import ECG
from modeling_ecg_mamba.records import runs

MM_PER_SECOND, MM_PER_MV, MM_PER_INCH = 25, 10, 25.4
SECONDS = 10
MAX_LEADS = 16
MAX_SWING = 50  # mm to either side of a baseline; a trace is not drawn past it
MARGIN = 10  # mm, which holds the calibration pulse
COLOURS = ["#333333", "#0b4fa8", "#1a7a3c"]
SHADE = "#8a8a8a"
NOTICE = "Research software, not a medical device"


class Trace(NamedTuple):
    """In mm, about its own baseline."""

    label: str
    x: np.ndarray
    y: np.ndarray
    shaded: np.ndarray  # the left and right edge of each stretch that is beyond repair


def check_start(ecg: ECG, start: float) -> None:
    if not 0 <= start < ecg.seconds:
        raise ValueError(
            f"The plot cannot start at {start:g} s: the record lasts {ecg.seconds:g} s."
        )


def _trace(record: Record, lead: int, label: str, start: float = 0, stop: float = SECONDS) -> Trace:
    rate = record["sampling_rate"]
    span = slice(round(start * rate), round(stop * rate))
    values = record["signal"][lead, span]
    baseline = 0 if np.isnan(values).all() else np.nanmedian(values)
    x = MARGIN + (span.start + np.arange(len(values))) / rate * MM_PER_SECOND
    marked = record.get("beyond_repair", np.zeros_like(record["signal"], bool))[lead, span]
    return Trace(label, x, (values - baseline) * MM_PER_MV, x[runs(marked) - np.arange(2)])


def _rows(records: dict[str, Record], names: list[str]) -> Iterator[tuple[int, list[Trace]]]:
    """Each row's version and traces: three by four and a rhythm strip for a 12-lead ECG."""
    standard = [standard_lead(name) for name in names]
    twelve = len(names) == 12 and set(standard) == set(STANDARD_LEADS)
    length, rate = (
        (first := next(iter(records.values())))["signal"].shape[1],
        first["sampling_rate"],
    )
    if twelve and length >= 0.95 * SECONDS * rate:
        for i, (title, record) in enumerate(records.items()):
            for row in range(3):
                traces = []
                for column, name in enumerate(STANDARD_LEADS[row::3]):
                    label = ", ".join(filter(None, [name, title * (not row + column)]))
                    traces.append(
                        _trace(
                            record, standard.index(name), label, 2.5 * column, 2.5 * column + 2.44
                        )
                    )
                yield i, traces
            yield i, [_trace(record, standard.index("II"), "II")]
    else:
        for lead, name in enumerate(names[:MAX_LEADS]):
            for i, (title, record) in enumerate(records.items()):
                yield i, [_trace(record, lead, ", ".join(filter(None, [name, title])))]


def _room(y: np.ndarray) -> float:
    """Whole large squares above the baseline that hold `y`."""
    return 5 * np.ceil((np.clip(np.fmax.reduce(y, initial=0), 0, MAX_SWING) + 1) / 5)


def _draw_row(axes: Any, traces: list[Trace], top: float, colour: str) -> float:
    """Returns the row's bottom."""
    heights = np.concatenate([each.y for each in traces])
    level = top - 5 - max(_room(heights), MM_PER_MV)
    bottom, pulse = level - _room(-heights), level + MM_PER_MV * np.array([0, 0, 1, 1, 0, 0])
    axes.plot([1, 2.5, 2.5, 7.5, 7.5, 9], pulse, color=colour, lw=0.7)
    for i, (label, x, y, shaded) in enumerate(traces):
        axes.plot(x, level + np.where(np.abs(y) > MAX_SWING, np.nan, y), color=colour, lw=0.7)
        left = x[0] if i else 2
        axes.text(left, top - 4, label, color=colour, size=9, weight="bold", parse_math=False)
        for edges in shaded:
            axes.fill_between(edges, bottom, top, color=SHADE, alpha=0.35, lw=0, zorder=0.5)
    return bottom


def paper_figure(versions: Mapping[str, ECG], start: float = 0) -> Figure:
    """Ten seconds from `start` of some versions of one record, such as before and after."""
    check_start(first := next(iter(versions.values())), start)
    records = {
        title: ecg.read(*(int(each * ecg.sampling_rate) for each in (start, start + SECONDS)))
        for title, ecg in versions.items()
    }
    figure, rows = Figure(), list(_rows(records, first.lead_names))
    axes = figure.add_axes((0, 0, 1, 1))
    width, top = MARGIN + SECONDS * MM_PER_SECOND + 5, -5.0
    for version, traces in rows:
        top = _draw_row(axes, traces, top, COLOURS[version % len(COLOURS)])
    for step, shade, weight in ((1, "#fbdcdc", 0.3), (5, "#f0a8a8", 0.5)):
        axes.vlines(np.arange(0, width + 1, step), top, -5, shade, lw=weight, zorder=0)
        axes.hlines(np.arange(top, -4, step), 0, width, shade, lw=weight, zorder=0)
    caption = f"{start:g} to {min(start + SECONDS, first.seconds):g} s    25 mm/s    10 mm/mV"
    if any(len(trace.shaded) for _, traces in rows for trace in traces):
        caption += "    shaded: beyond repair"
    if first.shape[0] > MAX_LEADS:
        caption += f"    first {MAX_LEADS} of {first.shape[0]} leads"
    axes.text(2, -3.6, caption, size=8)
    axes.text(width - 2, -3.6, NOTICE, size=8, ha="right")
    axes.set(xlim=(0, width), ylim=(top, 0))
    axes.set_axis_off()
    figure.set_size_inches(width / MM_PER_INCH, -top / MM_PER_INCH)
    return figure
