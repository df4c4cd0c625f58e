"""The shipped encoder and classifier. Those on real records skip without ECG_MAMBA_DATA."""

import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, resample_poly, sosfilt

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from ecg_mamba.cli import main
from ecg_mamba.metrics import auroc

LABELS = ["NORM", "MI", "STTC", "CD", "HYP", "AF"]


@pytest.fixture(scope="module")
def classifier():
    return ecg_mamba.pipeline("ecg-classification", device="cpu")


@pytest.fixture(scope="module")
def rows(real_data):
    return list(ecg_mamba.load_dataset("ptb-xl", "validation", True, data_dir=real_data).take(200))


def scores(classifier, records):
    by_label = [{each["label"]: each["score"] for each in found} for found in classifier(records)]
    return np.array([[each[name] for name in LABELS] for each in by_label])


def changed(rows, change, **fields):
    return [row | {"signal": change(row["signal"])} | fields for row in rows]


def test_both_are_small_and_the_classifier_has_six_labels(classifier):
    encoder = ecg_mamba.pipeline("ecg-feature-extraction").model
    assert encoder.num_parameters() < classifier.model.num_parameters() <= 1_000_000
    assert list(classifier.model.config.id2label.values()) == LABELS


def test_a_regular_rhythm_is_no_fibrillation_with_gaps_or_repeated_for_30_minutes(classifier):
    beat = synthetic_record(0, 20)["signal"]
    first, *_, last = np.flatnonzero(np.diff((beat[0] > 0.8).astype(int)) == 1)
    record = {"signal": beat[:, first:last], "sampling_rate": 360, "leads": ["II"]}
    gappy = record["signal"].copy()
    gappy[:, 1000:1200] = gappy[:, 3000:3010] = np.nan
    long = np.tile(record["signal"], 1800 * 360 // (last - first))
    alone, *others = scores(
        classifier, [record | {"signal": x} for x in (record["signal"], gappy, long)]
    )
    np.testing.assert_allclose(others, [alone, alone], atol=0.1)
    assert alone[-1] < 0.1


def test_a_real_record_repeated_for_30_minutes_scores_as_it_does_alone(classifier, rows):
    repeated = scores(classifier, changed(rows[:2], lambda x: np.tile(x, 180)))
    np.testing.assert_allclose(repeated, scores(classifier, rows[:2]), atol=0.05)


def test_it_ranks_real_records_well_from_all_leads_two_seconds_or_lead_one(classifier, rows):
    labels = np.stack([row["labels"] for row in rows])
    for records, least in (
        (rows, 0.9),
        (changed(rows, lambda x: x[:, 400:600]), 0.9),
        (changed(rows, lambda x: x[:1], leads=["I"]), 0.78),
    ):
        assert auroc(labels, scores(classifier, records)[:, :5]).mean() > least


def test_another_rate_band_offset_and_hum_barely_move_the_scores(classifier, rows):
    def elsewhere(signal):
        faster = resample_poly(signal, 5, 1, axis=1, padtype="edge")
        hum = 0.2 * np.sin(2 * np.pi * 50 * np.arange(5000) / 500)
        return sosfilt(butter(1, 0.3, "high", fs=500, output="sos"), faster) + hum + 20

    moved = scores(classifier, changed(rows[:40], elsewhere, sampling_rate=500))
    assert np.abs(moved - scores(classifier, rows[:40])).mean() < 0.02


def test_a_long_gap_leaves_the_scores_of_the_rest(classifier, rows):
    padded = changed(rows[:10], lambda x: np.pad(x, [(0, 0), (3000, 3000)], constant_values=np.nan))
    assert np.abs(scores(classifier, padded) - scores(classifier, rows[:10])).max() < 0.1


def test_the_command_scores_a_holter_over_time(real_data, tmp_path):
    assert main(["classify", str(real_data / "qtdb/sel103.hea"), "-o", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "scores.csv")
    assert len(table) == 1 + 90 and table.AF.median() < 0.1  # a sinus rhythm


@pytest.mark.parametrize(("script", "words"), [("classify", 12), ("embed", 512)])
def test_the_example_scripts_run(repository, script, words, tmp_path, monkeypatch, capsys):
    header = ecg_mamba.write(synthetic_record(0, 5) | {"leads": ["I"]}, tmp_path / "r")
    monkeypatch.setattr(sys, "argv", [script, str(header)])
    runpy.run_path(str(repository / f"pipelines/{script}.py"))
    assert len(capsys.readouterr().out.replace(",", " ").split()) == words
