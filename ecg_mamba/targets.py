"""The clean signal that a denoiser is trained towards and scored against."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import sosfiltfilt

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.leads import standard_lead
from modeling_ecg_mamba.records import Signal, as_record
from modeling_ecg_mamba.resampling import bridge_gaps, rate_ratio, resample
from modeling_ecg_mamba.spectra import (
    DIAGNOSTIC_BAND,
    band_gains,
    band_sections,
    from_spectrum,
    to_spectrum,
)

PROTOCOL_RATE = 360.0
BAND = (1.0, 45.0)  # Hz


def diagnostic_band(record: Record) -> Record:
    """What the default denoiser aims at: 0.5 Hz to the lower of 150 Hz and 0.45 of the rate."""
    record = as_record(record)
    signal, rate = record["signal"], record["sampling_rate"]
    bridged = np.stack([bridge_gaps(lead, rate) for lead in signal])
    gains = band_gains(DIAGNOSTIC_BAND, rate, signal.shape[1])
    filtered = from_spectrum(to_spectrum(bridged) * gains)
    return record | {"signal": np.where(np.isnan(signal), signal, filtered)}


def band_pass(signal: Signal, rate: float, mirror_ends: bool = False) -> Signal:
    """The paper's zero-phase Butterworth filter of 1-45 Hz, along the last axis.

    SciPy's short default padding, which the protocol uses, leaves a transient at an end that falls
    within a beat. `mirror_ends` avoids it.
    """
    padding = {"padtype": "even", "padlen": min(int(2 * rate), signal.shape[-1] - 1)}
    return sosfiltfilt(
        band_sections(BAND, rate), signal, **(padding if mirror_ends else {})
    ).astype(np.float32)


def in_protocol_band(record: Record) -> Record:
    """A record band-passed to 1-45 Hz, at its own rate."""
    signal = band_pass(record["signal"], record["sampling_rate"], mirror_ends=True)
    return record | {"signal": signal}


def lead_indices(record: Record, wanted: Sequence[str] | None) -> list[int]:
    """Where a record has the wanted leads, or all of its leads for None."""
    if wanted is None:
        return list(range(len(record["signal"])))
    names = [standard_lead(name) or name for name in record["leads"] or []]
    keys = [standard_lead(name) or name for name in wanted]
    if absent := [key for key in keys if key not in names]:
        raise ValueError(f"A record with leads {record['leads']} lacks {', '.join(absent)}.")
    return [names.index(key) for key in keys]


def protocol_target(record: Record, leads: Sequence[str] | None = None) -> Record:
    """A record's leads, resampled to 360 Hz and band-passed, as in the paper."""
    rows = lead_indices(record, leads)
    signal = resample(record["signal"][rows], rate_ratio(record["sampling_rate"], PROTOCOL_RATE))
    names = record["leads"] and [record["leads"][i] for i in rows]
    return {
        "signal": band_pass(signal, PROTOCOL_RATE),
        "sampling_rate": PROTOCOL_RATE,
        "leads": names,
    }
