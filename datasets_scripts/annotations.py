"""Marks and episodes, which follow a row's signal through cuts and resampling."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import wfdb

from modeling_ecg_mamba.records import as_record, check_rate
from modeling_ecg_mamba.resampling import rate_ratio, resample_with_gaps

_INDEX, _TEXT = datasets.Value("int64"), datasets.Value("string")
MARKS = datasets.List({"sample": _INDEX, "symbol": _TEXT, "lead": _INDEX})
EPISODES = datasets.List(
    {"start": _INDEX, "end": _INDEX, "kind": _TEXT, "direction": _TEXT, "lead": _INDEX}
    | {"axis_shift": datasets.Value("bool"), "peak_microvolts": _INDEX}
)
MARK_COLUMNS = ("beats", "waves", "automatic_waves")
BEAT_SYMBOLS = frozenset("NLRBAaJSVrFejnE/fQ?")
_EPISODE_NOTE = re.compile(r"(\(|A)?(ST|T)(\d)(\+\+?|--?)(\d*)(\))?", re.IGNORECASE)

Row = dict[str, Any]


def read_annotations(header: Path, annotator: str) -> Any:
    try:
        return wfdb.read_annotations(header.with_suffix(""), annotator=annotator)
    except (ValueError, IndexError) as error:
        raise ValueError(f"{header}: its .{annotator} file is malformed: {error}") from error


def marks(annotations: Any, length: int, symbols: frozenset[str] | None = None) -> list[Row]:
    found = zip(annotations.sample.tolist(), annotations.symbol, annotations.chan, strict=True)
    return [
        {"sample": sample, "symbol": symbol, "lead": int(lead)}
        for sample, symbol, lead in sorted(found, key=itemgetter(0))
        if 0 <= sample < length and (symbols is None or symbol in symbols)
    ]


def episodes(annotations: Any, length: int, first_lead: int = 0) -> list[Row]:
    """ST and T episodes. One that never opens or never closes runs to that end of the record."""
    found: list[Row] = []
    running: dict[tuple[str, str, str], Row] = {}
    closed: dict[tuple[str, str, str], int] = {}
    for sample, note in zip(annotations.sample.tolist(), annotations.aux_note, strict=True):
        if not (match := _EPISODE_NOTE.fullmatch((note or "").split("\0")[0].strip())):
            continue
        opening, kind, lead, direction, size, closing = match.groups()
        key = (kind, lead, direction)
        if opening == "(" or key not in running:
            if opening != "(" and key in closed:  # a stray note, after its episode has ended
                continue
            if key in running:
                running[key]["end"] = sample
            episode = {
                "start": sample if opening == "(" else 0,
                "end": length,
                "kind": kind.upper(),
            }
            episode |= {"direction": direction, "lead": int(lead) - first_lead}
            running[key] = episode | {"axis_shift": kind.islower(), "peak_microvolts": None}
            found.append(running[key])
        if size:  # the peak of an extreme "++" stretch is written with one sign
            for each in filter(None, (running[key], running.get((kind, lead, direction * 2)))):
                each["peak_microvolts"] = int(direction[0] + size)
        if closing:
            running.pop(key)["end"] = closed[key] = min(sample, length)
    return sorted(found, key=itemgetter("start"))


def cut(row: Mapping[str, Any], start: int, stop: int) -> Row:
    """Samples `start` to `stop` of a row, with the marks and the parts of episodes among them."""
    record = as_record(row)
    if not 0 <= start < (stop := min(stop, record["signal"].shape[1])):
        raise ValueError(f"Samples {start} to {stop} are no stretch of this record.")
    out = {**row, **record, "signal": record["signal"][:, start:stop]}
    if "start_seconds" in row:
        out["start_seconds"] = row["start_seconds"] + start / record["sampling_rate"]
    for column in row.keys() & MARK_COLUMNS:
        first, last = (bisect_left(row[column], i, key=itemgetter("sample")) for i in (start, stop))
        out[column] = [
            each | {"sample": each["sample"] - start} for each in row[column][first:last]
        ]
    if "episodes" in row:
        out["episodes"] = [
            each | {"start": max(each["start"] - start, 0), "end": min(each["end"], stop) - start}
            for each in row["episodes"]
            if each["start"] < stop and each["end"] > start
        ]
    return out


def resample(row: Mapping[str, Any], sampling_rate: float) -> Row:
    """A row at another rate, with each mark and episode at the nearest sample."""
    record, rate = as_record(row), check_rate(sampling_rate)
    signal = resample_with_gaps(record["signal"], record["sampling_rate"], rate)
    ratio, length = float(rate_ratio(record["sampling_rate"], rate)), signal.shape[1]
    out = {**row, **record, "signal": signal, "sampling_rate": rate}
    for column in row.keys() & MARK_COLUMNS:
        moved = np.minimum(np.rint([ratio * each["sample"] for each in row[column]]), length - 1)
        out[column] = [
            each | {"sample": int(i)} for each, i in zip(row[column], moved, strict=True)
        ]
    if "episodes" in row:
        out["episodes"] = [
            each | {edge: min(round(ratio * each[edge]), length) for edge in ("start", "end")}
            for each in row["episodes"]
        ]
    return out
