"""Scores a classifier through the pipeline, on a whole PTB-XL fold: its card's figures."""

import numpy as np
from scipy.signal import butter, resample_poly, sosfilt
from scoring import (
    difference,
    macro_auroc,
    report,
    score_matrix,
    scoring_parser,
    summary,
    truth,
)

import ecg_mamba
from ecg_mamba.labels import PTB_XL_CLASSES
from ecg_mamba.metrics import auroc
from ecg_mamba.noise import Noise
from ecg_mamba.targets import lead_indices

AF = slice(5, 6)
HOLTER_RECORDS = ["100", "105", "109", "124", "208"]
REPEATED_RECORDS = 10
# Words in LUDB's header comments, which hold its cardiologists' diagnoses
LUDB_WORDS = {
    "MI": ("#stemi", "scar formation"),
    "CD": ("block", "conduction delay"),
    "HYP": ("ventricular hypertrophy",),
    "AF": ("fibrillation", "flutter"),
}


def cut(seconds):
    start = round(50 * (10 - seconds))
    return lambda row: row | {"signal": row["signal"][:, start : start + 100 * seconds]}


def only(*leads):
    return lambda row: row | {"signal": row["signal"][lead_indices(row, leads)], "leads": leads}


def monitor(row):
    """As a bedside monitor might give it: 257 Hz, a causal 0.5-40 Hz band, hum and an offset."""
    band = butter(1, (0.5, 40), "band", fs=257, output="sos")
    signal = sosfilt(band, resample_poly(row["signal"], 257, 100, axis=1, padtype="edge"))
    hum = 0.1 * np.sin(2 * np.pi * 50 * np.arange(signal.shape[1]) / 257)
    return row | {"signal": signal + hum + np.linspace(-5, 5, 12)[:, None], "sampling_rate": 257}


def calibration_error(labels, scores):
    """The mean over labels of the gap between score and frequency, in ten bins of the score."""
    bins = np.minimum(scores * 10, 9).astype(int)
    gaps = [np.bincount(b, error) for b, error in zip(bins.T, (scores - labels).T, strict=True)]
    return round(float(np.mean([np.abs(each).sum() for each in gaps]) / len(labels)), 4)


def by_label(values):
    return dict(zip(PTB_XL_CLASSES, np.round(np.asarray(values, float), 3).tolist(), strict=True))


def conditions(classifier, rows, noise):
    labels, patients = truth(rows), list(rows["patient_id"])
    changes = {
        "12 leads, 10 s": lambda row: row,
        "5 s": cut(5),
        "2 s": cut(2),
        "lead I": only("I"),
        "II and V1": only("II", "V1"),
        "monitor": monitor,
        "light noise": lambda row: noise.add(row, "light", int(row["record_id"])),
    }
    scores = {name: score_matrix(classifier(map(change, rows))) for name, change in changes.items()}
    whole, results = scores["12 leads, 10 s"], {}
    for name, found in scores.items():
        results[name] = {
            "macro AUROC": summary(macro_auroc(labels, found), patients),
            "AF AUROC": summary(macro_auroc(labels, found, AF), patients),
            "calibration error": calibration_error(labels, found),
            "AUROC": by_label(auroc(labels, found)),
        }
    lost = difference(macro_auroc(labels, whole), macro_auroc(labels, scores["2 s"]))
    results["lost on 2 s"] = summary(lost, patients)
    for name in ("12 leads, 10 s", "lead I"):
        called = scores[name] >= 0.5
        results[f"{name}, at 0.5"] = {
            "sensitivity": by_label((called * labels).sum(0) / labels.sum(0)),
            "specificity": by_label((~called * (1 - labels)).sum(0) / (1 - labels).sum(0)),
        }
    diagnosed = labels[:, :5].any(1)
    statistic = macro_auroc(labels[diagnosed], whole[diagnosed])
    results["records with a superclass"] = summary(statistic, np.array(patients)[diagnosed])
    return results, dict(zip(rows["record_id"], whole, strict=True))


def changes_in_score(found, expected):
    gaps = np.abs(found - expected).max(1)
    return {"records": len(gaps), "median": round(np.median(gaps), 3), "most": round(gaps.max(), 3)}


def holter(classifier, path):
    result = classifier(path, segment_seconds=10)
    over_time = score_matrix(each["scores"] for each in result["segments"])
    return {
        "overall": by_label(score_matrix([result["scores"]])[0]),
        "share of segments over 0.5": by_label((over_time > 0.5).mean(0)),
    }


def ludb(classifier, folder):
    headers = sorted(folder.rglob("*.hea"))
    scores, results = score_matrix(classifier(headers)), {"records": len(headers)}
    for name, words in LUDB_WORDS.items():
        texts = (header.read_text().lower() for header in headers)
        labels = np.array([[any(word in text for word in words)] for text in texts])
        found = macro_auroc(labels, scores[:, [list(PTB_XL_CLASSES).index(name)]])
        results[name] = {"positives": int(labels.sum())} | summary(found, np.arange(len(labels)))
    return results


def main():
    parser = scoring_parser(__doc__, "ptb-xl, nstdb, mitdb and ludb")
    parser.add_argument("--model", default="classifier")
    options = parser.parse_args()
    root, split = options.data_dir, options.split
    classifier = ecg_mamba.pipeline("ecg-classification", options.model)
    rows = ecg_mamba.load_dataset("ptb-xl", split, data_dir=root)
    figures, scores = conditions(classifier, rows, Noise.from_nstdb(root, split))
    results = {"split": split, "records": len(rows), "patients": len(set(rows["patient_id"]))}
    results |= figures

    fast = ecg_mamba.load_dataset("ptb-xl", split, data_dir=root, sampling_rate=500)
    expected = np.stack([scores[name] for name in fast["record_id"]])
    results["change at 500 Hz"] = changes_in_score(score_matrix(classifier(fast)), expected)
    some = rows.take(REPEATED_RECORDS)
    repeated = classifier(row | {"signal": np.tile(row["signal"], 180)} for row in some)
    expected = np.stack([scores[name] for name in some["record_id"]])
    results["change over 30 minutes"] = changes_in_score(score_matrix(repeated), expected)
    if split == "test":  # these databases are kept for reporting
        results["ludb"] = ludb(classifier, root / "ludb")
        for name in HOLTER_RECORDS:
            results[f"mitdb {name}"] = holter(classifier, root / "mitdb" / name)
    report(results, options.output)


if __name__ == "__main__":
    main()
