"""Writes EDF+ and BDF+ a block at a time, which edfio cannot."""

import math
from collections.abc import Iterable
from datetime import datetime, time
from typing import Any

import numpy as np

from modeling_ecg_mamba.source_edf import END_NOTE, MAKER, MISSING_NOTE, UNKNOWN_DATE
from modeling_ecg_mamba.sources import Channel, Mark

from .drafts import Drafts
from .results import Result

MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
Ranges = tuple[float, float, int, int]  # physical, then digital


def _decimal(value: float, digits: int = 7) -> str:
    return np.format_float_positional(value, digits, trim="-")


def _outwards(value: float, direction: Any) -> float:
    """`value`, rounded by `direction` to fit a field of 8 characters."""
    for digits in range(6, -1, -1):
        if len(_decimal(rounded := direction(value * 10**digits) / 10**digits)) <= 8:
            return rounded
    raise ValueError(f"EDF cannot hold a value of {value:g}: choose another format.")


def _fields(values: Iterable[Any], width: int) -> bytes:
    texts = (_decimal(each) if isinstance(each, float) else str(each) for each in values)
    plain = (each.replace("µ", "u").encode("ascii", "replace") for each in texts)
    return b"".join(each[:width].ljust(width) for each in plain)


def _record_size(frames: int, rate: float) -> tuple[int, float]:
    """The frames in a data record, and its duration, which has only 8 characters to give the rate.

    Of the most exact sizes, it takes one that needs no padding, and that lasts about a second.
    """
    sizes = np.arange(1, math.ceil(max(9.99 * rate, 1)) + 1)
    durations = (sizes / rate).round(6)
    inexact = np.abs(durations * rate / sizes - 1).round(11)
    awkward = (frames % sizes > 0) | (durations < 0.1)
    best = np.lexsort([np.abs(np.log(durations + 1e-9)), awkward, inexact, durations >= 10])[0]
    return int(sizes[best]), float(durations[best])


def _ranges(channel: Channel, low: float, high: float, missing: bool, bits: int) -> Ranges:
    limit, own = 2 ** (bits - 1), channel.edf_ranges
    if own and not missing and -limit <= own[2] < own[3] < limit:
        slack = abs(channel.step or 0) / 2
        if min(own[:2]) - slack <= low and high <= max(own[:2]) + slack:
            return own
    if (step := abs(channel.step or 0)) and (steps := round((high - low) / step) + 2) < 2 * limit:
        low, high, digital = low - step, high + step, (-limit, -limit + steps)
    else:
        room = max((high - low) / 1000, 1e-5)
        low, high, digital = low - room, high + room, (-limit, limit - 1)
    return _outwards(low, math.floor), _outwards(high, math.ceil), *digital


def _digital(values: np.ndarray, ranges: Ranges, missing: bool) -> np.ndarray:
    low, high, first, last = ranges
    steps = np.rint((values.astype(float) - low) * ((last - first) / (high - low)) + first)
    return np.nan_to_num(steps.clip(first + missing, last), nan=first).astype("<i4")


def _annotation(mark: Mark, offset: float) -> bytes:
    onset, text = mark.seconds + offset, "".join(each if each >= " " else " " for each in mark.text)
    duration = "" if mark.duration is None else f"\x15{_decimal(mark.duration)}"
    return f"{'+' * (onset >= 0)}{_decimal(onset)}{duration}\x14{text}\x14\0".encode()


def write_edf(result: Result, drafts: Drafts, name: str) -> None:
    kind, channels = name[-3:].upper(), result.channels
    width, rate = 2 if kind == "EDF" else 3, result.sampling_rate / result.per_frame
    if long := [each.name for each in channels if len(each.name) > 16]:
        raise ValueError(f"{kind} has 16 characters for a name, too few for {long[0]!r}.")
    start = result.start or time()
    if not (dated := isinstance(start, datetime)):
        start = datetime.combine(UNKNOWN_DATE, start)
    assert isinstance(start, datetime)
    (size, duration), offset = _record_size(result.frames, rate), start.microsecond / 1e6
    records, marks = -(-result.frames // size), result.marks()
    if result.frames % size:
        marks.append(Mark(result.frames * duration / size, None, END_NOTE))
    # Annotations may lie in any record, so they are dealt out evenly, and the last one comes last.
    notes: dict[int, bytes] = {}
    for i, mark in enumerate(marks, 1):
        record = (i * records - 1) // len(marks)
        notes[record] = notes.get(record, b"") + _annotation(mark, offset)
    note_samples = -(-(max(map(len, notes.values()), default=0) + 24) // width)

    extremes = result.extremes()
    missing = [gaps for _, _, gaps in extremes]
    ranges = [_ranges(each, *own, 8 * width) for each, own in zip(channels, extremes, strict=True)]
    all_ranges = [*ranges, (-1.0, 1.0, -(2 ** (8 * width - 1)), 2 ** (8 * width - 1) - 1)]
    day = f"{start.day:02}-{MONTHS[start.month - 1]}-{start.year}" if dated else "X"
    count, year = len(channels) + 1, f"{start:%y}" if 1985 <= start.year <= 2084 else "85"
    header = [
        b"0       " if kind == "EDF" else b"\xffBIOSEMI",
        _fields(["X X X X", f"Startdate {day} X X {MAKER}"], 80),
        _fields([f"{start:%d.%m}.{year}", f"{start:%H.%M.%S}", 256 * (count + 1)], 8),
        _fields([f"{kind}+C"], 44) + _fields([records, duration], 8) + _fields([count], 4),
        _fields([*(each.name for each in channels), f"{kind} Annotations"], 16),
        _fields([*(MISSING_NOTE * bool(each) for each in missing), ""], 80),
        _fields([*(each.unit or "" for each in channels), ""], 8),
        *(_fields(column, 8) for column in zip(*all_ranges, strict=True)),
        _fields([""] * count, 80),
        _fields([*(size * each.per_frame for each in channels), note_samples], 8),
        _fields([""] * count, 32),
    ]
    with drafts.add(name).open("wb") as file:
        file.write(b"".join(header))
        done = 0
        for block in result.all_blocks(size):
            parts = []
            for values, channel, own, gaps in zip(block, channels, ranges, missing, strict=True):
                samples = size * channel.per_frame
                digital = np.pad(_digital(values, own, gaps), (0, -len(values) % samples), "edge")
                parts.append(
                    digital.view("u1").reshape(-1, 4)[:, :width].reshape(-1, width * samples)
                )
            numbers = range(done, done := done + len(parts[0]))
            texts = [
                _annotation(Mark(i * duration, None, ""), offset) + notes.get(i, b"")
                for i in numbers
            ]
            parts.append(
                np.array(texts, f"S{width * note_samples}").view("u1").reshape(len(texts), -1)
            )
            file.write(np.hstack(parts).data)
