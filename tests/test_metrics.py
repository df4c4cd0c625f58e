import evaluate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as sk

import ecg_mamba
from ecg_mamba import metrics


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.getbasetemp() / "evaluate"
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", cache)
    return lambda task: evaluate.load(ecg_mamba.metric(task), cache_dir=str(cache))


def drawn(seed, records=60):
    """Labels, and logits with many ties."""
    rng = np.random.default_rng(seed)
    labels = np.vstack([np.eye(3), 1 - np.eye(3), rng.random((records - 6, 3)) < 0.4])
    return labels, np.round(labels + rng.normal(0, 1, labels.shape)) - 0.25


def test_the_denoising_module_gives_worked_values(load):
    module = load("ecg-denoising")
    found = module.compute(predictions=[[3, 3, 0, 0]], references=[[3, 4, 0, 1]])
    expected = {"snr": 10 * np.log10(13), "rmse": 0.5**0.5, "ssd": 2, "mad": 1}
    expected |= {"prd": 100 * 0.2**0.5, "cosine": 21 / (18 * 26) ** 0.5}
    assert found == pytest.approx(expected)
    with pytest.raises(ValueError, match="NaN"):
        module.compute(predictions=[[1, np.nan]], references=[[1, 2]])


def test_the_classification_module_agrees_with_scikit_learn(load):
    labels, logits = drawn(0)
    found = load("ecg-classification").compute(predictions=logits, references=labels, temperature=2)
    chances = expit(logits / 2)
    expected = {
        "auroc": sk.roc_auc_score(labels, logits),
        "bce": sk.log_loss(labels.ravel(), chances.ravel()),
        "brier": sk.brier_score_loss(labels.ravel(), chances.ravel()),
        "sensitivity": sk.recall_score(labels, chances > 0.5, average="macro"),
        "specificity": sk.recall_score(1 - labels, chances < 0.5, average="macro"),
        "f1": sk.f1_score(labels, chances > 0.5, average="macro"),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_top_hits_leave_out_a_record_without_a_label():
    labels, scores = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]]), np.tile([3.0, 2, 1], (3, 1))
    np.testing.assert_equal(metrics.top_hits(labels, scores, 2), [1, 0, np.nan])


@given(seed=st.integers(0, 1000))
def test_a_resamples_measures_are_those_of_its_rows_without_the_unknown(seed):
    labels, logits = drawn(seed)
    labels[10:14, 0] = np.nan
    counts = np.random.default_rng(seed).integers(1, 4, len(labels))
    found = metrics.by_label(labels, logits, counts[None].astype(float))
    rows = np.arange(len(labels)).repeat(counts * ~np.isnan(labels[:, 0]))
    truth, scores = labels[rows, 0], logits[rows, 0]
    assert found["AUROC"][0, 0] == pytest.approx(sk.roc_auc_score(truth, scores))
    assert found["F1"][0, 0] == pytest.approx(sk.f1_score(truth, scores > 0))
    assert found["BCE"][0, 0] == pytest.approx(sk.log_loss(truth, expit(scores)))


def test_the_temperature_undoes_a_scaling():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 2))
    labels = rng.random(logits.shape) < expit(logits)
    assert metrics.fit_temperature(labels, 3 * logits) == pytest.approx(3, rel=0.03)


def test_an_interval_counts_patients_and_not_their_segments():
    values, patients = np.random.default_rng(0).normal(size=100), np.arange(100)
    value, low, high = metrics.mean_with_interval(values, patients)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    repeated = metrics.mean_with_interval(values.repeat(9), patients.repeat(9))
    assert repeated == pytest.approx((value, low, high))
