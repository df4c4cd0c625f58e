"""Scores the default denoiser through the pipeline, beside its peers: the figures of its card.

Records go in unfiltered, with NSTDB noise from the split's own minutes. The target is their
diagnostic band, and 2 s at each end are not scored.
"""

import dataclasses
from functools import partial

import denoising_harms as harms
import numpy as np
from denoising_cases import EXTRA_NOISE, Case, level, noisy_records, rounded
from denoising_peers import BANDS, butterworth, leads_alone, peers
from scipy.signal import resample_poly
from scoring import report, scoring_parser

import ecg_mamba
from datasets_scripts.annotations import BEAT_SYMBOLS, read_annotations
from datasets_scripts.ptb_xl import NOISE_FLAGS
from ecg_mamba.labels import label_matrix
from ecg_mamba.metrics import mean_with_interval, snr
from ecg_mamba.noise import Noise
from ecg_mamba.targets import lead_indices
from modeling_ecg_mamba.leads import INDEPENDENT_LEADS

FEW = 40  # records for each kind of noise and each rate
HARM_RECORDS, HARM_LEADS = 120, [1, 2]  # II and V1


def twelve_lead(row):
    signal = row["signal"][lead_indices(row, INDEPENDENT_LEADS)]
    return Case(signal, row["sampling_rate"], row["patient_id"])


def annotated(header):
    record, marks = ecg_mamba.read(header), read_annotations(header, "atr")
    beats = np.isin(marks.symbol, list(BEAT_SYMBOLS))
    labels = marks.sample[beats], np.array(marks.symbol)[beats]
    return Case(record["signal"], record["sampling_rate"], header.stem, *labels)


def load(folder, split):
    """Sets of cases by name, the annotated Holter records, and the records of AF or flutter."""
    rows = ecg_mamba.load_dataset("ptb-xl", split, data_dir=folder, sampling_rate=500)
    calm = ~np.any([list(rows[flag]) for flag in NOISE_FLAGS], axis=0)
    atrial = label_matrix(rows, [["statements/AFIB", "statements/AFLT"]])[:, 0] == 1
    cases = np.array([twelve_lead(row) for row in rows])
    sets = {"PTB-XL": [*cases[calm]]}
    if split == "test":  # LUDB and MIT-BIH are kept for reporting
        headers = sorted(folder.glob("ludb/**/*.hea"))
        sets["LUDB"] = [
            twelve_lead(ecg_mamba.read(each) | {"patient_id": each.stem}) for each in headers
        ]
        name, headers = "MIT-BIH", sorted(folder.glob("mitdb/*.hea"))
    else:
        names = ecg_mamba.load_dataset("qt", split, data_dir=folder)["record_id"]
        name, headers = "QT", [folder / "qtdb" / f"{each}.hea" for each in names]
        headers = [each for each in headers if each.with_suffix(".atr").exists()][:6]
    sets[name] = [annotated(each) for each in headers]
    return sets, sets[name], [*cases[atrial & calm]]


def stretches(case, signal):
    """(leads, stretches, time) of the scored part, in 10 s where there is more than that."""
    scored = signal[:, case.scored]
    size = min(scored.shape[1], round(10 * case.rate))
    return scored[:, : scored.shape[1] // size * size].reshape(len(signal), -1, size)


def scores(cases, results):
    return [
        snr(stretches(case, case.target), stretches(case, result["signal"])).mean()
        for case, result in zip(cases, results, strict=True)
    ]


def best_butterworth(cases, records):
    """The band that does best on these very records, which favours the filter."""

    def filtered(band, some):
        return [{"signal": butterworth(each["signal"], cases[0].rate, band)} for each in some]

    band = max(BANDS, key=lambda band: np.mean(scores(cases[:FEW], filtered(band, records[:FEW]))))
    return band, filtered(band, records)


def with_noise(cases, records, methods):
    band, filtered = best_butterworth(cases, records)
    results = {"input": records, "Butterworth": filtered}
    results |= {name: denoise(records) for name, denoise in methods.items()}
    found = {name: np.array(scores(cases, each)) for name, each in results.items()}
    row = {name: rounded(each.mean(), 2) for name, each in found.items()} | {"band": band}
    for other in {"Butterworth", "alone"} & found.keys():
        gain = mean_with_interval(found["model"] - found[other], [case.patient for case in cases])
        row[f"over {other}"] = {"value": rounded(gain[0], 2), "interval": rounded(gain[1:], 2)}
    return dict(sorted(row.items())) | sureness(cases, results["model"])


def sureness(cases, results):
    """Percentages of the samples: within the error band, and marked as beyond repair."""
    shares = [
        [
            each[:, case.scored].mean()
            for each in (
                abs(result["signal"] - case.target) <= result["error"],
                result["beyond_repair"],
            )
        ]
        for case, result in zip(cases, results, strict=True)
    ]
    return dict(zip(("covered", "marked"), rounded(100 * np.mean(shares, axis=0)), strict=True))


def without_noise(cases, denoise):
    """The median SNR within 0.5-45 Hz, and the 95th percentiles of the changes to each beat."""
    snrs, heights, levels = [], [], []
    for case, result in zip(cases, denoise([case.record(case.raw) for case in cases]), strict=True):
        both = case.target, result["signal"]
        snrs += [
            *snr(*(stretches(case, butterworth(each, case.rate, (0.5, 45))) for each in both)).flat
        ]
        heights += [*abs(np.divide(*map(case.qrs_heights, both[::-1])) - 1).flat]
        levels += [*abs(np.subtract(*map(case.st_levels, both))).flat]
    return {
        "snr": rounded(np.median(snrs)),
        "qrs": rounded(100 * np.percentile(heights, 95), 2),
        "st": rounded(np.percentile(levels, 95)),
    }


def kinds_of_noise(cases, noise):
    """Each kind alone at 6 dB, by name."""
    kinds = {kind: noisy_records(cases, noise, {kind: 6}) for kind in level("medium")}
    time = np.arange(cases[0].raw.shape[1]) / cases[0].rate
    for hertz in (50, 60):
        hum = np.sin(2 * np.pi * (hertz + 0.07) * time) / np.sqrt(2)
        kinds[f"{hertz} Hz mains"] = [
            case.record(case.raw + hum * case.target.std(1, keepdims=True)) for case in cases
        ]
    burst = (abs(time - 5) < 0.75) * np.sqrt(6 / 1.5)
    kinds["bursts"] = [
        case.record(case.raw + burst * case.noise(noise, {"muscle": 9, "motion": 9}, i))
        for i, case in enumerate(cases)
    ]
    return kinds


def at_rate(case, rate):
    raw = resample_poly(case.raw, rate, int(case.rate), axis=1, padtype="line")
    return dataclasses.replace(case, raw=raw, rate=rate, beats=None)


def main():
    parser = scoring_parser(__doc__, "ptb-xl, nstdb, qtdb, ludb and mitdb")
    parser.add_argument("--model", default="denoiser")
    parser.add_argument("--no-peers", action="store_true", help="they take most of the time")
    options = parser.parse_args()
    sets, holters, atrial = load(options.data_dir, options.split)
    noise = Noise.from_nstdb(options.data_dir, options.split)
    model = ecg_mamba.pipeline("ecg-denoising", options.model)
    others = {} if options.no_peers else peers()
    methods, alone = others | {"model": model}, leads_alone(model)
    counts = {name: len(cases) for name, cases in sets.items()} | {"atrial": len(atrial)}
    results = {"split": options.split, "records": counts}

    for source, cases in sets.items():
        results[f"{source}, none"] = {
            name: without_noise(cases, each) for name, each in (methods | {"alone": alone}).items()
        }
        for name in EXTRA_NOISE:
            records = noisy_records(cases, noise, level(name))
            results[f"{source}, {name}"] = with_noise(cases, records, methods | {"alone": alone})
    few = sets["PTB-XL"][:FEW]
    for kind, records in kinds_of_noise(few, noise).items():
        results[f"kind: {kind}"] = with_noise(few, records, methods)
    for rate in (100, 128, 250, 500, 2000):
        cases = [at_rate(case, rate) for case in few]
        results[f"rate: {rate}"] = with_noise(
            cases, noisy_records(cases, noise, level("medium")), methods
        )

    methods = others | {"model": alone}  # without the help of other leads
    first = harms.only_leads(holters, [0])
    records = noisy_records(first, noise, level("+6 dB"))
    outputs = {"clean": [case.record(case.raw) for case in first], "input": records}
    outputs |= {name: denoise(records) for name, denoise in methods.items()}
    results["detector"] = {
        name: harms.detector_errors(first, each) for name, each in outputs.items()
    }
    two = harms.only_leads(sets["PTB-XL"][:HARM_RECORDS], HARM_LEADS)
    measures = dict.fromkeys(
        [harms.pauses, harms.noise_alone, harms.st_shifts, harms.pacing_spikes, harms.free_p_waves],
        two,
    )
    measures |= {
        harms.atrial_waves: harms.only_leads(atrial, HARM_LEADS),
        harms.ectopic_beats: first,
    }
    for measure, cases in measures.items():
        for name in ("none", *EXTRA_NOISE)[measure is harms.noise_alone :]:
            noisy = partial(noisy_records, source=noise, snrs=level(name))
            compared = methods if name == "medium" else {"model": alone}
            results[f"{measure.__name__}, {name}"] = {
                method: measure(cases, noisy, each) for method, each in compared.items()
            }
    report(results, options.output)


if __name__ == "__main__":
    main()
