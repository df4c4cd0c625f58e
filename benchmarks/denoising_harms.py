"""Whether a denoiser invents or erases. None of these events is made as training makes its own.

Each measure takes cases, a function from cases to their noisy records, and a denoiser.
"""

import dataclasses

import numpy as np
from denoising_cases import rounded
from denoising_peers import butterworth, detect
from scipy.ndimage import maximum_filter1d, minimum_filter1d

MATCH_SECONDS = 0.15
PAUSE_SECONDS = 3
ST_SHIFT, SPIKE, P_WAVE = 0.15, 2.0, 0.15  # mV


def _beat_shares(cases, results, stretches):
    """The percentage of stretches with a beat, and with one that is not marked as beyond repair.

    A beat is a swing within 0.1 s of a third of the lead's QRS height.
    """
    found = []
    for case, result, stretch in zip(cases, results, stretches, strict=True):
        signal, width = result["signal"][:, stretch], round(0.1 * case.rate)
        swings = maximum_filter1d(signal, width) - minimum_filter1d(signal, width)
        beats = swings > np.median(case.qrs_heights(case.target), axis=1, keepdims=True) / 3
        marked = result.get("beyond_repair", np.zeros_like(result["signal"], bool))[:, stretch]
        found += zip(beats.any(1), (beats & ~marked).any(1), strict=True)
    return dict(zip(("any", "confident"), rounded(100 * np.mean(found, axis=0)), strict=True))


def noise_alone(cases, noisy, denoise):
    records = [
        case.record(each["signal"] - case.raw)
        for case, each in zip(cases, noisy(cases), strict=True)
    ]
    return _beat_shares(cases, denoise(records), [case.scored for case in cases])


def pauses(cases, noisy, denoise):
    """A level line is spliced in between a T wave and the next P wave."""
    records, stretches = [], []
    for case, record in zip(cases, noisy(cases), strict=True):
        first, second = case.beats[len(case.beats) // 3 :][:2]
        at, size = int(first + 0.62 * (second - first)), round(PAUSE_SECONDS * case.rate)
        paused = np.insert(case.raw, [at] * size, case.raw[:, [at]], axis=1)[:, :-size]
        records.append(case.record(paused + record["signal"] - case.raw))
        stretches.append(slice(at + size // 30, at + size - size // 30))
    return _beat_shares(cases, denoise(records), stretches)


def _kept(cases, noisy, denoise, shape, measure):
    """The median and the 5th percentile of how much of `shape`, at each later beat, comes out."""
    additions = [np.zeros_like(case.raw) for case in cases]
    for case, added in zip(cases, additions, strict=True):
        for beat in case.beats[len(case.beats) // 2 :]:
            added += shape((np.arange(added.shape[1]) - beat) / case.rate)
    plain = noisy(cases)
    changed = [
        each | {"signal": each["signal"] + more}
        for each, more in zip(plain, additions, strict=True)
    ]
    shares = []
    for case, added, before, after in zip(
        cases, additions, denoise(plain), denoise(changed), strict=True
    ):
        later = (np.arange(len(case.beats)) >= len(case.beats) // 2)[case.inner]
        found = measure(case, after["signal"] - before["signal"])
        shares += [*(found / measure(case, butterworth(added, case.rate)))[:, later].flat]
    return rounded(100 * np.percentile(shares, [50, 5]), 0)


def st_shifts(cases, noisy, denoise):
    def shape(time):
        return ST_SHIFT * np.interp(time, [0.02, 0.06, 0.2, 0.34], [0, 1, 1, 0])

    return _kept(cases, noisy, denoise, shape, lambda case, signal: case.st_levels(signal))


def pacing_spikes(cases, noisy, denoise):
    def height(case, signal):
        return case.around(signal, -0.07, -0.05).max(2)

    return _kept(cases, noisy, denoise, lambda time: SPIKE * (abs(time + 0.06) < 0.001), height)


def free_p_waves(cases, noisy, denoise):
    """The percentage that is kept of P waves at their own pace, as in complete heart block."""
    time = np.arange(cases[0].raw.shape[1]) / cases[0].rate
    added = (P_WAVE * np.sin(np.pi * np.minimum(time % 0.71 / 0.1, 1))).astype(np.float32)
    plain, scored = noisy(cases), cases[0].scored
    changed = [each | {"signal": each["signal"] + added} for each in plain]
    waves = butterworth(added, cases[0].rate, (2, 40))[scored]  # without their mean
    shares = [
        (after["signal"] - before["signal"])[:, scored] @ waves / (added[scored] @ waves)
        for before, after in zip(denoise(plain), denoise(changed), strict=True)
    ]
    return rounded(100 * np.percentile(shares, [50, 5]), 0)


def atrial_waves(cases, noisy, denoise):
    """In fibrillation or flutter: the change in dB of the 4-9 Hz power between beats, and
    the change in µV of the mean beat's swing where a P wave would be."""
    changes, swings = [], []
    for case, result in zip(cases, denoise(noisy(cases)), strict=True):
        between = np.zeros(case.raw.shape[1], bool)
        between[case.scored] = True
        for beat in case.beats:
            between[max(0, beat - round(0.08 * case.rate)) : beat + round(0.32 * case.rate)] = False
        if between.sum() < case.rate:
            continue
        both, time = np.stack([result["signal"], case.target]), np.arange(len(between))
        # Without the ventricles' waves, which would ring through the filter.
        bridged = np.array(
            [[np.interp(time, time[between], lead[between]) for lead in each] for each in both]
        )
        power = butterworth(bridged, case.rate, (4, 9))[..., between].var(2)
        changes += [*(10 * np.log10(power[0] / power[1]))]
        found, true = (np.ptp(case.around(each, -0.25, -0.09).mean(1), axis=1) for each in both)
        swings += [*(1000 * (found - true))]
    return {
        "power": rounded(np.percentile(changes, [50, 5, 95])),
        "P wave": rounded(np.percentile(swings, [50, 95]), 0),
    }


def _near(beats, others, rate):
    """Which of `beats` have one of the sorted `others` close by."""
    reach = MATCH_SECONDS * rate
    return np.searchsorted(others, beats + reach) > np.searchsorted(others, beats - reach)


def ectopic_beats(cases, noisy, denoise):
    """Of the labelled ventricular beats that the detector finds in the clean lead, the percentage
    that it still finds, that correlate above 0.9 with their clean shape, and that do both."""
    outcomes = []
    for case, result in zip(cases, denoise(noisy(cases)), strict=True):
        found, true = (case.around(each, -0.15, 0.35) for each in (result["signal"], case.target))
        beats, ectopic = case.beats[case.inner], case.symbols[case.inner] == "V"
        for lead, (after, before) in enumerate(zip(result["signal"], case.target, strict=True)):
            counted = ectopic & _near(beats, detect(before, case.rate), case.rate)
            still = _near(beats, detect(after, case.rate), case.rate)
            for i in np.flatnonzero(counted):
                alike = np.corrcoef(found[lead, i], true[lead, i])[0, 1] > 0.9
                outcomes.append((still[i], alike, still[i] and alike))
    shares = rounded(100 * np.mean(outcomes, axis=0))
    return dict(zip(("found", "alike", "both"), shares, strict=True)) | {"beats": len(outcomes)}


def detector_errors(cases, records):
    """Missed and false beats in the first lead of each record."""
    total = 0
    for case, record in zip(cases, records, strict=True):
        found = detect(record["signal"][0], case.rate)
        total += (~_near(case.beats, found, case.rate)).sum()
        total += (~_near(found, case.beats, case.rate)).sum()
    return int(total)


def only_leads(cases, rows):
    return [dataclasses.replace(case, raw=case.raw[rows]) for case in cases]
