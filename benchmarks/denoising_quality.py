"""Scores a denoiser through the pipeline: the figures of its model card.

The protocol: PTB-XL at 500 Hz without noise flags, leads I, II and V1-V6, resampled to 360 Hz and
band-passed, plus NSTDB noise from the split's own minutes.
"""

import numpy as np
import wfdb
from scipy.signal import resample_poly
from scoring import report, scoring_parser

import ecg_mamba
from ecg_mamba.metrics import mean_with_interval, snr
from ecg_mamba.noise import LEVELS, Noise
from ecg_mamba.targets import band_pass, lead_indices, protocol_target
from modeling_ecg_mamba.leads import INDEPENDENT_LEADS

HOLTER_RECORDS = ["100", "105", "109", "124", "208"]
VARIED_RECORDS = 60  # of the protocol's, for each other length and rate


def summary(scores, patients):
    """`scores` is (records, leads)."""
    mean, low, high = mean_with_interval(np.mean(scores, axis=1), patients)
    return {"snr": round(mean, 2), "interval": [round(low, 2), round(high, 2)]}


def compare(methods, pairs, patients):
    """Each method's SNR over (input record, clean signal) pairs."""
    return {
        name: summary([snr(clean, method(noisy)) for noisy, clean in pairs], patients)
        for name, method in methods.items()
    }


def protocol_pairs(rows, noise, level):
    targets = (protocol_target(row, INDEPENDENT_LEADS) for row in rows)
    return [(noise.add(clean, level, i), clean["signal"]) for i, clean in enumerate(targets)]


def raw_pair(row, noise, level, seed):
    """A record unfiltered and at its own rate, with noise scaled against its 1-45 Hz band."""
    raw, rate = row["signal"][lead_indices(row, INDEPENDENT_LEADS)], row["sampling_rate"]
    clean = {"signal": band_pass(raw, rate, mirror_ends=True), "sampling_rate": rate}
    added = noise.add(clean, level, seed)["signal"] - clean["signal"]
    return {"signal": raw + added, "sampling_rate": rate}, clean["signal"]


def varied(pairs, seconds=10, rate=360):
    for noisy, clean in pairs[:VARIED_RECORDS]:
        both = np.stack([noisy["signal"], clean])[..., : seconds * 360]
        signal, target = resample_poly(both, rate, 360, axis=-1)
        yield {"signal": signal, "sampling_rate": rate}, target


def holter(path, denoise, butterworth, noise):
    """The first lead of a 30-minute record: medians over its 10 s stretches, and over its beats."""
    record = ecg_mamba.read(path)
    record = {"signal": record["signal"][:1, :648_000], "sampling_rate": 360.0}
    clean = {"signal": butterworth(record), "sampling_rate": 360.0}
    added = noise.add(clean, "medium", 0)["signal"] - clean["signal"]
    noisy = record | {"signal": record["signal"] + added}
    outputs = {"as recorded": denoise(record), "noisy": denoise(noisy)}
    outputs["noisy, Butterworth"] = butterworth(noisy)
    result = {
        name: round(
            float(np.median(snr(clean["signal"].reshape(-1, 3600), out.reshape(-1, 3600)))), 1
        )
        for name, out in outputs.items()
    }
    marks = wfdb.read_annotations(path, annotator="atr")
    beats = marks.sample[np.isin(marks.symbol, list("NLRVFAJ"))]
    around = beats[(beats > 36) & (beats < 647_000), None] + np.arange(-36, 37)
    before, after = (
        np.ptp(x[0, around], axis=1) for x in (clean["signal"], outputs["as recorded"])
    )
    change = np.percentile(100 * np.abs(after / before - 1), [50, 95])
    return result | {"QRS height change, % (median, 95th percentile)": change.round(1).tolist()}


def main():
    parser = scoring_parser(__doc__, "ptb-xl, nstdb and mitdb")
    parser.add_argument("--model", default="dr-net-mamba")
    options = parser.parse_args()
    rows = ecg_mamba.load_dataset(
        "ptb-xl", options.split, data_dir=options.data_dir, sampling_rate=500, drop_noisy=True
    )
    noise, patients = Noise.from_nstdb(options.data_dir, options.split), list(rows["patient_id"])
    denoiser = ecg_mamba.pipeline("ecg-denoising", options.model)

    def through(pipeline):
        return lambda record: pipeline(record)["signal"]

    def butterworth(record):
        return band_pass(record["signal"], record["sampling_rate"], mirror_ends=True)

    model = {"model": through(denoiser)}
    methods = {"input": lambda record: record["signal"], "Butterworth": butterworth, **model}
    # In the protocol the filter is padded as its target was.
    stages = methods | {"Butterworth": lambda record: band_pass(record["signal"], 360)}
    if first := getattr(denoiser.model, "stage1", None):
        shared = {"feature_extractor": denoiser.feature_extractor}
        stages["first stage"] = through(ecg_mamba.pipeline("ecg-denoising", first, **shared))

    results = {"split": options.split, "records": len(rows), "patients": len(set(patients))}
    for level in LEVELS:
        pairs = protocol_pairs(rows, noise, level)
        results[f"protocol, {level}"] = compare(stages, pairs, patients)
    for name, level, compared in (("medium", "medium", methods), ("none added", {}, model)):
        pairs = [raw_pair(row, noise, level, i) for i, row in enumerate(rows)]
        results[f"unfiltered, {name}"] = compare(compared, pairs, patients)
    pairs, some = protocol_pairs(rows, noise, "medium"), patients[:VARIED_RECORDS]
    for seconds, rate in ((10, 360), (5, 360), (2, 360), (10, 128), (10, 1000)):
        cut = list(varied(pairs, seconds, rate))
        results[f"first {len(cut)} records, {seconds} s at {rate} Hz"] = compare(model, cut, some)
    if options.split == "test":  # mitdb is kept for reporting
        for name in HOLTER_RECORDS:
            path = options.data_dir / "mitdb" / name
            results[f"mitdb {name}"] = holter(path, model["model"], butterworth, noise)
    report(results, options.output)


if __name__ == "__main__":
    main()
