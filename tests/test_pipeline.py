"""The shipped denoisers through the pipeline, on synthetic ECGs."""

import subprocess
import sys

import datasets
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly
from transformers import AutoFeatureExtractor, AutoModel

import ecg_mamba
from ecg_mamba.metrics import snr
from ecg_mamba.targets import band_pass


@pytest.fixture(scope="module", params=["denoiser", "dr-net-mamba"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def denoiser(name):
    return ecg_mamba.pipeline("ecg-denoising", name, device="cpu")


def test_it_beats_the_butterworth_filter_and_keeps_the_form(denoiser, clean, noisy):
    before = noisy["signal"].copy()
    out = denoiser(noisy)
    assert (out["sampling_rate"], out["leads"]) == (360, ["ECG"])
    assert (out["signal"].shape, out["signal"].dtype) == (before.shape, np.float32)
    assert snr(clean["signal"], out["signal"]) > snr(clean["signal"], band_pass(before, 360)) + 4
    np.testing.assert_array_equal(noisy["signal"], before)


@pytest.mark.parametrize(
    ("gain", "offset", "drift"), [(0.05, 0, 0), (20, 0, 0), (1, 300, 0), (1, -5, 9)]
)
def test_amplitude_offset_and_drift_do_not_matter(denoiser, noisy, gain, offset, drift):
    raw = gain * noisy["signal"] + offset + np.linspace(0, drift, noisy["signal"].size)
    expected, found = denoiser(noisy)["signal"], denoiser(raw, sampling_rate=360)["signal"] / gain
    assert snr(expected[:, 720:-720], found[:, 720:-720]) > 45


@pytest.mark.parametrize("hertz", [0.1, 0.3, 0.5])
def test_wander_larger_than_the_beats_is_removed(denoiser, clean, hertz):
    wander = 2 * np.sin(2 * np.pi * hertz * np.arange(10800) / 360)
    out = denoiser(clean["signal"] + wander, sampling_rate=360)["signal"]
    assert snr(clean["signal"][:, 720:-720], out[:, 720:-720]) > 15


@pytest.mark.parametrize(("up", "down"), [(5, 18), (16, 45), (25, 36), (4109, 2880), (50, 9)])
def test_a_higher_rate_costs_nothing_and_a_lower_one_under_3_db(denoiser, clean, noisy, up, down):
    target, raw = (resample_poly(each["signal"], up, down, axis=1) for each in (clean, noisy))
    out = denoiser(raw + 100, sampling_rate=360 * up / down)
    lost = snr(clean["signal"], denoiser(noisy)["signal"]) - snr(target, out["signal"])
    assert lost < (0.2 if up > down else 3)  # a limit that the model card states


@given(length=st.integers(1, 3000), rate=st.floats(50, 5000), missing=st.sampled_from([0, 0.1, 1]))
def test_any_length_and_rate_come_back_with_the_same_gaps(denoiser, length, rate, missing):
    rng = np.random.default_rng(length)
    signal = np.where(rng.random(length) < missing, np.nan, rng.normal(size=length))
    out = denoiser(signal, sampling_rate=rate)
    assert out["sampling_rate"] == rate and out["leads"] is None
    np.testing.assert_array_equal(np.isfinite(out["signal"]), np.isfinite(signal)[None])


def test_a_long_record_has_no_seams(denoiser, clean):
    # One beat, repeated: whatever differs between the copies comes from the windows.
    signal = np.tile(clean["signal"][0, 1150:1450], 72)
    wander = np.sin(np.arange(len(signal)) * 2 * np.pi * 0.17 / 360)
    beats = denoiser(signal + wander, sampling_rate=360)["signal"].reshape(72, 300)[2:-2]
    differences = beats - beats.mean(0)
    assert np.abs(differences).max() < 0.04 * np.ptp(signal)
    assert np.abs(np.diff(differences.ravel())).max() < 0.015 * np.ptp(signal)


@pytest.mark.parametrize("gap", [1, 40, 3000])
def test_a_gap_costs_its_surroundings_little(denoiser, name, clean, noisy, gap):
    whole = denoiser(noisy)["signal"]
    noisy["signal"] += 5
    noisy["signal"][0, 4000 : 4000 + gap] = np.nan
    out, near = denoiser(noisy)["signal"], np.r_[3280:4000, 4000 + gap : 4720 + gap]
    assert np.isnan(out).sum() == gap
    target = clean["signal"][0, near]
    allowed = 5 if (name, gap) == ("denoiser", 3000) else 3  # a limit that its card states
    assert snr(target, out[0, near]) > snr(target, whole[0, near]) - allowed


def test_a_beat_that_a_gap_cuts_keeps_its_height(denoiser, clean):
    signal = clean["signal"][0].copy()
    peak = 4000 + signal[4000:4400].argmax()
    signal[peak + 1 : peak + 700] = np.nan
    assert denoiser(signal, sampling_rate=360)["signal"][0, peak] > 0.85 * signal[peak]


@pytest.mark.parametrize("rate", [360, 500])
@pytest.mark.parametrize("level", [0, 0.3, -327.1])
def test_a_flat_lead_stays_flat(denoiser, rate, level):
    assert not denoiser(np.full(6000, level), sampling_rate=rate)["signal"].any()


def test_a_pause_stays_a_pause(denoiser, clean):
    signal = clean["signal"][0] + np.random.default_rng(0).normal(0, 0.01, 10800)
    signal[4000:5500] -= clean["signal"][0, 4000:5500]
    assert np.ptp(denoiser(signal, sampling_rate=360)["signal"][0, 4150:5350]) < 0.06


def test_every_kind_of_input_gives_the_same_result(denoiser, noisy, tmp_path):
    signal = noisy["signal"][:, :1000]
    record, longer = noisy | {"signal": signal}, noisy | {"sampling_rate": 500.0}
    rows = datasets.Dataset.from_list([record | {"signal": signal.tolist()}] * 2)
    path = ecg_mamba.write(record, tmp_path / "record")
    results = [
        denoiser(path),
        denoiser(str(path)),
        *denoiser([longer, record, path], batch_size=3)[1:],
        *denoiser(rows),
        *denoiser(each for each in [record]),
        *denoiser([signal, signal[0]], sampling_rate=360),
    ]
    for array in (signal.astype(float), signal.tolist(), signal[0].tolist(), torch.tensor(signal)):
        results.append(denoiser(array, sampling_rate=360))
    assert len(results) == 13 and denoiser([]) == []
    expected = denoiser(record)["signal"]
    for result in results:
        np.testing.assert_allclose(result["signal"], expected, atol=1e-3)


def test_masked_samples_count_as_missing(denoiser, noisy):
    masked = np.ma.masked_greater(noisy["signal"][:, :1000], 0.5)
    out = denoiser(masked, sampling_rate=360)["signal"]
    np.testing.assert_array_equal(np.isnan(out), masked.mask)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (np.ones(500), {}, "sampling rate is missing"),
        ({"signal": np.ones(500)}, {}, "sampling rate is missing"),
        (np.ones(500), {"sampling_rate": 0.36}, "must be 50 to"),
        (np.ones(500), {"sampling_rate": np.nan}, "must be 50 to"),
        (np.ones(500), {"sampling_rate": "360"}, "must be 50 to"),
        ({"signal": np.ones(9), "sampling_rate": 250}, {"sampling_rate": 360}, "is 250, but 360"),
        (np.ones((500, 2)), {"sampling_rate": 360}, "transposed"),
        (np.ones((500, 1)), {"sampling_rate": 360, "leads": ["I"]}, "transposed"),
        (np.ones((2, 500)), {"sampling_rate": 360, "leads": ["I"]}, "2 leads, but 1"),
        (np.ones((2, 0)), {"sampling_rate": 360}, "empty"),
        (np.ones((2, 2, 500)), {"sampling_rate": 360}, "must be \\(leads, time\\)"),
        (np.array([1, -3e38]), {"sampling_rate": 360}, "beyond"),
        (np.array([1, np.inf]), {"sampling_rate": 360}, "infinite"),
        ([[1, 2], [3]], {"sampling_rate": 360}, "differ in length"),
        ({"ecg": [1]}, {}, "needs a 'signal'"),
        (None, {"sampling_rate": 360}, "real numbers"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(denoiser, source, options, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        denoiser(source, **options)
    assert "\n" not in str(caught.value)


def test_the_auto_classes_give_what_the_pipeline_gives(denoiser, name, noisy):
    folder, record = ecg_mamba.checkpoint(name), noisy | {"sampling_rate": 500.0}
    extractor, model = (
        AutoFeatureExtractor.from_pretrained(folder),
        AutoModel.from_pretrained(folder),
    )
    records = [record, {"signal": noisy["signal"].reshape(12, -1)[:2], "sampling_rate": 360}]
    restored = extractor.restore(model(**extractor(records)), records)
    for found, expected in zip(restored, denoiser(records), strict=True):
        assert found.keys() == expected.keys()
        for key in found.keys() & {"signal", "error"}:
            np.testing.assert_allclose(found[key], expected[key], atol=1e-4)


def test_a_saved_pipeline_loads_again(name, noisy, tmp_path):
    original = ecg_mamba.pipeline("ecg-denoising", name)
    original.feature_extractor.overlap_seconds = 1.0
    original.save_pretrained(tmp_path)
    loaded = ecg_mamba.pipeline("ecg-denoising", tmp_path)
    np.testing.assert_array_equal(loaded(noisy)["signal"], original(noisy)["signal"])


def test_a_loaded_model_can_be_passed(denoiser, name, noisy):
    model = AutoModel.from_pretrained(ecg_mamba.checkpoint(name)).train()
    out = ecg_mamba.pipeline("ecg-denoising", model, device="cpu")(noisy)
    np.testing.assert_array_equal(out["signal"], denoiser(noisy)["signal"])


def test_the_example_script_runs(repository, clean, noisy, tmp_path):
    script, source = repository / "pipelines/denoise.py", ecg_mamba.write(noisy, tmp_path / "in")
    subprocess.run([sys.executable, script, source, tmp_path / "out"], check=True)
    assert snr(clean["signal"], ecg_mamba.read(tmp_path / "out")["signal"]) > 15
