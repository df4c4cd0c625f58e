"""All that happens to a signal before and after the default denoiser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.fft import next_fast_len
from scipy.ndimage import correlate1d

from .drift import rms
from .feature_extraction_windows import (
    FLAT,
    WindowFeatureExtractor,
    Windows,
    fade_weights,
    window_starts,
)
from .guides import RATE
from .records import Record, Signal
from .resampling import bridge_gaps
from .spectra import DIAGNOSTIC_BAND, band_gains, from_spectrum, to_spectrum

DEVIATIONS = 1.645  # `error` is this many standard deviations of a normal error
REPAIR_LIMIT = 6  # dB of estimated SNR
MAX_LEADS = 16  # that the model sees together
FILTER_SECONDS = 4  # of context beside a window, over which the high-pass dies down to 0.01%
BLOCK_SECONDS = 0.5  # windows and marks start at multiples of this


@dataclass
class LeadsWindow(Windows):
    values: Signal  # (1, leads, time)
    scales: Signal  # (leads, 1): the mV of one unit of `values`
    spectrum: Signal  # of the band-passed input, at its own rate
    place: tuple[slice, slice]  # in the record


class GuidedFeatureExtractor(WindowFeatureExtractor):
    """Cuts all leads into windows, band-passes them, and brings each to 360 Hz and to unit size.

    Args:
        window_seconds: about the longest stretch that the model sees at once.
        overlap_seconds: about the cross-fade between neighbouring windows.
        band: the corners of the zero-phase Butterworth filter in Hz, at most 0.45 of the rate.
    """

    model_input_names = ["input_values", "attention_mask", "window_ids"]

    def __init__(
        self,
        window_seconds: float = 20.0,
        overlap_seconds: float = 2.0,
        band: Sequence[float] = DIAGNOSTIC_BAND,
        **kwargs: Any,
    ) -> None:
        super().__init__(window_seconds, overlap_seconds, **kwargs)
        self.band = list(band)

    def grid(self, rate: float) -> tuple[int, int]:
        """The size of a window, and the step to the next, in a record's own samples."""
        blocks = max(1, int((self.window_seconds - self.overlap_seconds) / BLOCK_SECONDS))
        hop = blocks * round(BLOCK_SECONDS * rate)
        return next_fast_len(hop + round(self.overlap_seconds * rate), real=True), hop

    def seams(self, rate: float) -> tuple[int, int]:
        size, hop = self.grid(rate)
        return hop, size + round((FILTER_SECONDS + 15 * BLOCK_SECONDS) * rate) + size // 10

    def split(self, record: Record) -> list[LeadsWindow]:
        signal, rate = record["signal"], record["sampling_rate"]
        (count, length), (size, hop) = signal.shape, self.grid(rate)
        size, together = min(size, length), -(-count // -(-count // MAX_LEADS))
        return [
            self._window(signal, rate, (slice(first, first + together), slice(start, start + size)))
            for start in window_starts(length, size, hop)
            for first in range(0, count, together)
        ]

    def _window(self, signal: Signal, rate: float, place: tuple[slice, slice]) -> LeadsWindow:
        (leads, time), context = place, round(FILTER_SECONDS * rate)
        size = time.stop - time.start
        start = max(0, time.start - context)
        wide = _bridged(
            signal[leads, start : start + next_fast_len(size + 2 * context, True)], rate
        )
        offsets = wide.mean(1, keepdims=True, dtype=np.float64).astype(np.float32)
        spectrum = to_spectrum(wide - offsets) * band_gains(tuple(self.band), rate, wide.shape[1])
        if wide.shape[1] > size:
            spectrum = to_spectrum(from_spectrum(spectrum)[:, time.start - start :][:, :size])
        values = from_spectrum(spectrum, 16 * max(1, round(size * RATE / rate / 16)))
        spread = _spread(values)
        scales = np.where(spread > FLAT * np.abs(offsets), spread, np.float32(0))
        values /= np.where(scales > 0, scales, np.inf)
        return LeadsWindow(values[None], scales, spectrum, place)

    def join(self, parts: list[LeadsWindow], record: Record) -> Record:
        rate, size = record["sampling_rate"], parts[0].spectrum.shape[1]
        signal, error = (np.zeros(record["signal"].shape, np.float32) for _ in range(2))
        fade, total = fade_weights(size, size - self.grid(rate)[1]), np.zeros_like(signal[0])
        for start in {part.place[1].start for part in parts}:
            total[start : start + size] += fade
        nearest = _nearest(parts[0].values.shape[2], size)
        for part in parts:
            share = fade / total[part.place[1]]
            signal[part.place] += from_spectrum(_restored_spectrum(part)) * share
            if part.errors is not None:
                error[part.place] += (part.errors[0] * part.scales).take(nearest, axis=1) * share
        result: Record = {"signal": signal, "sampling_rate": rate, "leads": record["leads"]}
        missing = np.isnan(record["signal"])
        if parts[0].errors is not None:
            signal[missing] = error[missing] = 0
            result |= {"error": error, "beyond_repair": _beyond_repair(signal, error, rate)}
            result["beyond_repair"][missing], error[missing] = False, np.nan
        signal[missing] = np.nan
        return result

    def targets(self, parts: list[LeadsWindow], clean: Signal, rate: float) -> Iterator[Signal]:
        for part in parts:
            own, size = clean[part.place], part.values.shape[2]
            target = from_spectrum(to_spectrum(_bridged(own, rate)), size)
            if (missing := np.isnan(own)).any():
                target[missing[:, _nearest(own.shape[1], size)]] = np.nan
            yield from target / np.where(part.scales > 0, part.scales, np.nan)


def _bridged(signal: Signal, rate: float) -> Signal:
    if not np.isnan(signal).any():
        return signal
    # A mean is linear, so it keeps the relations between leads, and the high-pass sees no step.
    return np.stack([bridge_gaps(lead, rate, np.nanmean) for lead in signal])


def _nearest(length: int, wanted: int) -> np.ndarray:
    """For each of `wanted` samples, the nearest of `length` that span the same time."""
    return (2 * np.arange(wanted) + 1) * length // (2 * wanted)


def _spread(values: Signal) -> Signal:
    """Each lead's RMS, but not so far above a typical second's that one artefact dwarfs the ECG."""
    overall, seconds = rms(values), values.shape[1] // RATE
    if seconds < 3:
        return overall
    each = rms(values[:, : seconds * RATE].reshape(-1, RATE)).reshape(-1, seconds)
    typical = np.sort(each)[:, seconds // 2, None]
    return np.minimum(overall, np.maximum(2 * typical, overall / 20))


def _restored_spectrum(window: LeadsWindow) -> Signal:
    """The model's estimate in mV, with all the frequencies that the record has."""
    before, found = window.spectrum, to_spectrum(window.values[0]) * window.scales
    after, seen = np.empty_like(before), min(found.shape[1], before.shape[1])
    after[:, :seen] = found[:, :seen]
    # What is above the model's band is kept as far as the top of that band was.
    top, old = found[:, seen * 3 // 4 : seen], before[:, seen * 3 // 4 : seen]
    kept = np.vecdot(top, old) / np.maximum(np.vecdot(old, old), np.finfo(np.float32).tiny)
    after[:, seen:] = before[:, seen:] * kept.clip(0, 1)[:, None]
    if len(live := np.flatnonzero(window.scales)) > 1:
        doubt = window.scales * (1 if window.errors is None else rms(window.errors[0]))
        after[live] -= _breach(before[live], after[live], window.scales[live], doubt[live])
    return after


def _breach(before: Signal, after: Signal, scales: Signal, doubt: Signal) -> Signal:
    """What `after` must lose to keep the linear relations of `before`, such as III = II - I.

    A sum of leads that all but vanishes in the input has no noise to remove. The leads that are
    most in `doubt` give way most.
    """
    before, change = (before / scales).astype(float), ((after - before) / scales).astype(float)
    power, sums = np.linalg.eigh(np.vecdot(before[:, None], before))
    changed = (sums * (np.vecdot(change[:, None], change) @ sums)).sum(0)
    relations = sums[:, (power < changed / 2) | (power < 1e-5 * power[-1])]
    if not relations.size:
        return np.zeros_like(scales)
    yielding = relations * (np.square(doubt / scales, dtype=float) + 1e-8)
    projection = yielding @ np.linalg.solve(relations.T @ yielding, relations.T)
    return np.einsum("ij,jt->it", projection * scales, change)


def _beyond_repair(signal: Signal, error: Signal, rate: float) -> np.ndarray:
    """Where the error's power over 1.5 s is within `REPAIR_LIMIT` of the signal's over 10.5 s."""
    block, length = round(BLOCK_SECONDS * rate), signal.shape[1]
    starts = np.arange(0, length, block)
    counts = np.add.reduceat(error > 0, starts, axis=1, dtype=float)

    def power(x: Signal, blocks: int) -> np.ndarray:
        sums = np.stack([np.add.reduceat(np.square(x), starts, axis=1), counts])
        total, count = correlate1d(sums, np.ones(blocks), mode="constant")
        return total / np.maximum(count, 1)

    limit = DEVIATIONS**2 / 10 ** (REPAIR_LIMIT / 10)
    return (power(error, 3) > limit * power(signal, 21)).repeat(block, axis=1)[:, :length]
