import numpy as np
import pytest

import ecg_mamba
from ecg_mamba.metrics import mean_with_interval, snr
from ecg_mamba.noise import Noise

NOISE = Noise.synthetic("train")


@pytest.mark.parametrize("kind", ["wander", "muscle", "motion", "white"])
@pytest.mark.parametrize("rate", [100, 360, 500])
def test_each_source_is_scaled_against_each_clean_lead(clean, kind, rate):
    record = {"signal": clean["signal"] * [[1], [10]], "sampling_rate": rate}
    noisy = NOISE.add(record, {kind: 7.5}, seed=0)
    np.testing.assert_allclose(snr(record["signal"], noisy["signal"]), 7.5, atol=1e-3)


@pytest.mark.parametrize(("level", "total"), [("light", 3.46), ("medium", 0.96), ("strong", -1.54)])
def test_the_levels_add_up_to_the_papers(clean, level, total):
    found = [snr(clean["signal"], NOISE.add(clean, level, seed)["signal"]) for seed in range(300)]
    assert np.mean(found) == pytest.approx(total, abs=0.2)


def test_leads_get_their_own_noise_and_limb_leads_keep_their_relations(clean):
    leads = ["I", "ii", "V1", "III", "AVR", "aVL", "aVF"]
    record = {"signal": clean["signal"].repeat(7, 0), "sampling_rate": 360, "leads": leads}
    one, two, chest, *derived = NOISE.add(record, {"muscle": 0}, 0)["signal"] - record["signal"]
    assert np.abs(np.corrcoef(np.diff([one, two, chest])) - np.eye(3)).max() < 0.15
    expected = [two - one, -(one + two) / 2, one - two / 2, two - one / 2]
    np.testing.assert_allclose(derived, expected, atol=1e-5)


def test_a_record_longer_than_the_noise_gets_noise_throughout():
    record = {"signal": np.ones(400_000), "sampling_rate": 360}
    assert NOISE.add(record, {"muscle": 0}, 0)["signal"].reshape(40, -1).std(1).min() > 0.7


def test_nstdb_splits_are_apart_in_time(tmp_path):
    minutes = {"signal": np.arange(650_000) / 360 / 60 + [[0], [-30]], "sampling_rate": 360}
    for name in ("bw", "ma", "em"):
        ecg_mamba.write(minutes, tmp_path / name)
    for split, span in {"train": (0, 15), "validation": (15, 22.5), "test": (22.5, 30)}.items():
        for source in Noise.from_nstdb(tmp_path, split).sources.values():
            assert (source.min(), source.max()) == pytest.approx(span, abs=1e-3)


def test_snr_and_its_interval_on_worked_values():
    assert snr(np.array([3, 4, np.nan]), np.array([3, 4.5, 9])) == pytest.approx(20)
    # Two patients: a resample is all of one, all of the other, or both.
    assert mean_with_interval([1, 1, 1, 5], ["a", "a", "a", "b"]) == (2, 1, 5)
