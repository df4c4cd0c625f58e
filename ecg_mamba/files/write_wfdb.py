"""Writes WFDB a block at a time, which wfdb itself cannot."""

import hashlib
import os
import re
import shutil
from datetime import datetime

import numpy as np

from modeling_ecg_mamba.sources import Channel, library

from .drafts import Drafts
from .results import BEYOND_REPAIR, Result

LIMITS = {16: 32_000, 32: 2_000_000_000}  # by bits; the lowest value of each is a missing sample
NOTE_BYTES = 255


def _record_name(stem: str) -> str:
    if re.fullmatch(r"\w[\w-]{0,49}", stem, re.ASCII):  # all that WFDB allows inside a header
        return stem
    digest = hashlib.sha256(os.fsencode(stem)).hexdigest()[:8]
    return re.sub(r"\W", "_", stem[:40], flags=re.ASCII) + f"_{digest}"


def _calibration(channel: Channel, peak: float, is_ecg: bool) -> tuple[float, int]:
    """A gain and a baseline: 1 µV or finer for ECG, and another channel's own steps."""
    if channel.step and abs(channel.offset / channel.step) < LIMITS[32]:
        return float(f"{1 / channel.step:.12g}"), round(-channel.offset / channel.step)
    peak = max(peak, 1e-9)
    wide, narrow = (np.floor(np.log10(LIMITS[bits] / peak)) for bits in (32, 16))
    return float(10 ** min(wide, np.clip(narrow, 3, 6) if is_ecg else 9)), 0


def _start_fields(result: Result) -> str:
    if (start := result.start) is None:
        return ""
    clock = f" {start:%H:%M:%S}" + f".{start.microsecond:06}".rstrip(".0")
    return clock + (f" {start:%d/%m/%Y}" if isinstance(start, datetime) else "")


def _annotate(result: Result, drafts: Drafts, stem: str) -> None:
    wfdb, rate = library("wfdb"), result.sampling_rate

    def write(annotator: str, symbol: str, marks: list[tuple[int, int, str]]) -> None:
        samples, channels = (np.array([mark[i] for mark in marks], int) for i in (0, 1))
        fields = {"chan": channels, "aux_note": [mark[2] for mark in marks], "fs": rate}
        content = wfdb.Annotation("", "", samples, [symbol] * len(marks), **fields)
        wfdb.write_annotations(drafts.add(f"{stem}.{annotator}"), content)

    for path in (copied := result.base.annotation_files()):
        taken = path.suffix == ".quality" and result.stretches is not None
        shutil.copyfile(path, drafts.add(f"{stem}{path.suffix}{'before' * taken}"))
    if not copied and (found := result.base.marks()):
        notes = []
        for seconds, duration, text in found:
            text = "".join(each if each.isprintable() else " " for each in text)
            data = (f"{text} ({duration:g} s)" if duration else text).encode(
                "latin-1", "backslashreplace"
            )
            # wfdb takes a note at sample 0 for a definition, and a longer one needs several.
            sample, starts = max(1, round(seconds * rate)), range(0, len(data), NOTE_BYTES)
            notes += [(sample, 0, data[i : i + NOTE_BYTES].decode("latin-1")) for i in starts]
        write("notes", '"', notes)
    if result.stretches is not None:  # "~" is WFDB's mark for a change of quality
        edges = [
            (sample, min(result.rows[lead], 255), note)
            for start, stop, lead in result.stretches
            for sample, note in ((start, f"({BEYOND_REPAIR}"), (stop - 1, f"{BEYOND_REPAIR})"))
        ]
        write("quality", "~", sorted(edges))


def write_wfdb(result: Result, drafts: Drafts, name: str) -> None:
    stem, channels = name.rpartition(".")[0], result.channels
    header, data_name = drafts.add(name), f"{_record_name(stem)}.dat"
    low, high, _ = np.array(result.extremes()).T
    peaks = np.maximum(-low, high)
    scales = [_calibration(each, peaks[i], i in result.rows) for i, each in enumerate(channels)]
    gains, baselines = np.array(scales).T
    bits = 16 if np.abs(np.stack([low, high]) * gains + baselines).max() < 2**15 - 1 else 32
    sums, firsts = np.zeros(len(channels), np.int64), None
    with drafts.add(data_name).open("wb") as file:
        for block in result.all_blocks():
            counts = []
            for values, (gain, baseline), channel in zip(block, scales, channels, strict=True):
                steps = np.rint(np.multiply(values, gain, dtype=float) + baseline)
                steps[np.isnan(steps)] = -(2 ** (bits - 1))
                counts.append(steps.astype(f"<i{bits // 8}").reshape(-1, channel.per_frame))
            sums += [each.sum(dtype=np.int64) for each in counts]
            firsts = firsts or [each[0, 0] for each in counts]
            file.write(np.hstack(counts).data)
    assert firsts
    sizes = f"{len(channels)} {result.frame_rate} {result.frames}"
    lines = [f"{_record_name(stem)} {sizes}{_start_fields(result)}"]
    for channel, (gain, baseline), first, total in zip(channels, scales, firsts, sums, strict=True):
        unit = re.sub(r"[^\w^?%/-]", "_", (channel.unit or "NU").replace("µ", "u"), flags=re.ASCII)
        storage = f"{bits}x{channel.per_frame}".removesuffix("x1")
        gain_text, checksum = (
            np.format_float_positional(gain, trim="-"),
            (total + 2**15) % 2**16 - 2**15,
        )
        fields = f"{storage} {gain_text}({baseline})/{unit} {bits} 0 {first} {checksum} 0"
        lines.append(f"{data_name} {fields} {channel.name}".rstrip())
    header.write_text("\n".join(lines) + "\n", "utf-8")
    _annotate(result, drafts, stem)
