"""The default denoiser does no harm, and says how sure it is. On synthetic ECGs."""

import numpy as np
import pytest
from scipy.signal import butter, resample_poly, sosfiltfilt

from datasets_scripts.synthetic import synthetic_record
from ecg_mamba.metrics import snr
from ecg_mamba.noise import LEVELS, Noise

RATE, INNER = 360, slice(720, -720)
RAW = synthetic_record(seed=2, seconds=20)["signal"]
TIME = np.arange(RAW.shape[1]) / RATE
PEAKS = 10 + np.flatnonzero(
    [RAW[0, i] == RAW[0, i - 10 : i + 90].max() > 0.8 * RAW.max() for i in range(10, 7100)]
)
each_level = pytest.mark.parametrize("extra", [-40, -12, -6, 0])


def target(signal, rate=RATE, band=(0.5, 150)):
    corners = band[0], min(band[1], 0.45 * rate)
    return sosfiltfilt(butter(2, corners, "band", fs=rate, output="sos"), signal)


def noise(extra, leads=1, seed=0):
    """`extra` dB over medium noise."""
    clean = {"signal": np.tile(target(RAW), (leads, 1)), "sampling_rate": RATE}
    snrs = {kind: each - extra for kind, each in LEVELS["medium"].items()}
    return Noise.synthetic("test").add(clean, snrs, seed)["signal"] - clean["signal"]


def bumps(samples, width, delay=0):
    return sum(np.exp(-0.5 * ((TIME - each / RATE - delay) / width) ** 2) for each in samples)


@pytest.mark.parametrize("rate", [100, 360, 500, 2000])
@pytest.mark.parametrize("gain", [1, -0.1])
def test_clean_input_comes_back_as_its_diagnostic_band(denoiser, rate, gain):
    raw = gain * resample_poly(RAW, rate, RATE, axis=1, padtype="line")
    out, inner = denoiser(raw, sampling_rate=rate), slice(2 * rate, -2 * rate)
    assert snr(target(raw, rate)[:, inner], out["signal"][:, inner]) > 35
    assert not out["beyond_repair"].any()


@pytest.mark.parametrize("hertz", [50, 60])
def test_mains_hum_goes(denoiser, hertz):
    out = denoiser(RAW + 0.3 * np.sin(2 * np.pi * hertz * TIME), sampling_rate=RATE)["signal"]
    assert snr(target(RAW)[:, INNER], out[:, INNER]) > 25


@each_level
def test_a_pause_stays_a_pause(denoiser, extra):
    at = PEAKS[8] + 170
    raw = np.insert(RAW, [at] * 1440, RAW[0, at], axis=1)[:, :-1440]
    out = denoiser(raw + noise(extra), sampling_rate=RATE)["signal"]
    assert np.ptp(out[0, at + 50 : at + 1390]) < 0.2 * np.ptp(RAW)


@pytest.mark.parametrize("extra", [-12, -6, 0, 6])
def test_noise_alone_gives_no_confident_beat(denoiser, extra):
    out = denoiser(noise(extra), sampling_rate=RATE)
    assert np.abs(out["signal"] * ~out["beyond_repair"]).max() < 0.15 * np.ptp(RAW)


@each_level
def test_an_ectopic_beat_survives(denoiser, extra):
    at = PEAKS[9] + 170
    raw = RAW - 1.1 * bumps([at], 0.035) + 0.3 * bumps([at], 0.05, 0.17)
    out, beat = denoiser(raw + noise(extra), sampling_rate=RATE)["signal"], slice(at - 50, at + 90)
    assert snr(target(raw)[0, beat], out[0, beat]) > 12


@each_level
@pytest.mark.parametrize(
    ("height", "width", "delay"), [(0.2, 0.05, 0.11), (2, 0.001, -0.05)], ids=["ST", "spike"]
)
def test_a_change_in_the_later_beats_survives(denoiser, extra, height, width, delay):
    added, at = height * bumps(PEAKS[10:], width, delay), PEAKS[10:-3] + round(delay * RATE)
    before, after = (
        denoiser(RAW + noise(extra) + each, sampling_rate=RATE)["signal"] for each in (0, added)
    )
    assert np.median((after - before)[0, at] / target(added)[at]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("extra", [-40, -12, -6])
def test_p_waves_at_their_own_pace_survive(denoiser, extra):
    added = 0.2 * bumps(at := np.arange(800, 6400, 251), 0.025)
    before, after = (
        denoiser(RAW + noise(extra) + each, sampling_rate=RATE)["signal"] for each in (0, added)
    )
    assert np.median((after - before)[0, at] / target(added)[at]) > 0.75


@each_level
@pytest.mark.parametrize("wobble", [0, 1.5], ids=["flutter", "fibrillation"])
def test_atrial_waves_survive(denoiser, extra, wobble):
    waves = 0.07 * np.sin(2 * np.pi * 5.6 * TIME + wobble * np.sin(4.1 * TIME) * np.sin(1.3 * TIME))
    before, after = (
        denoiser(RAW + noise(extra) + each, sampling_rate=RATE)["signal"] for each in (0, waves)
    )
    assert (
        abs(
            10
            * np.log10(target(after - before, band=(4, 9)).var() / target(waves, band=(4, 9)).var())
        )
        < 3
    )


@pytest.mark.parametrize("extra", [-6, 0, 6])
def test_the_error_band_holds_most_true_values(denoiser, extra):
    out = denoiser(RAW + noise(extra), sampling_rate=RATE)
    assert (
        0.8
        < np.mean(np.abs(out["signal"] - target(RAW))[:, INNER] <= out["error"][:, INNER])
        < 0.99
    )


def test_only_a_stretch_that_is_beyond_repair_is_marked(denoiser):
    burst = abs(TIME - 10) < 1.5
    marked = denoiser(RAW + burst * noise(30), sampling_rate=RATE)["beyond_repair"][0]
    assert marked[burst].mean() > 0.6 and not marked[abs(TIME - 10) > 3].any()


def test_other_leads_help(denoiser):
    raw = RAW * np.array([1, -0.7, 1.3, 0.5, 2, 1, -1, 0.8])[:, None]
    noisy = raw + noise(3, 8) * raw.std(1, keepdims=True) / RAW.std()
    alone = np.vstack([each["signal"] for each in denoiser(list(noisy), sampling_rate=RATE)])
    together = denoiser(noisy, sampling_rate=RATE)["signal"]
    assert np.mean(snr(target(raw), together) - snr(target(raw), alone)) > 0.5


@pytest.mark.parametrize("gap", [0, 500])
def test_the_limb_leads_keep_their_relations_unnamed_and_in_any_order(denoiser, gap):
    one, two, chest = RAW * np.array([[0.6], [1], [-1.2]]) + 0.2 * np.roll(RAW, 9) + noise(0, 3)
    one[3000 : 3000 + gap] = two[3000 : 3000 + gap] = np.nan
    out = denoiser(np.stack([two - one, chest, -(one + two) / 2, one, two]), sampling_rate=RATE)
    three, _, avr, one, two = out["signal"]
    assert np.nanmax(np.abs([three - two + one, avr + (one + two) / 2])) < 1e-3


def test_a_dead_lead_and_many_leads_do_no_harm(denoiser):
    noisy = RAW + noise(0, 20)
    noisy[3], noisy[4] = 0, np.nan
    out = denoiser(noisy, sampling_rate=RATE)["signal"]
    assert not out[3].any() and np.isnan(out[4]).all()
    assert snr(target(RAW), np.delete(out, [3, 4], axis=0)).min() > 14
