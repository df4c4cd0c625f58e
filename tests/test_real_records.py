"""The shipped model on PhysioNet's records. These skip without ECG_MAMBA_DATA."""

import numpy as np

import ecg_mamba
from ecg_mamba.cli import main
from ecg_mamba.metrics import snr
from ecg_mamba.noise import Noise
from ecg_mamba.targets import diagnostic_band, protocol_target
from modeling_ecg_mamba.leads import INDEPENDENT_LEADS


def test_dr_net_mamba_reaches_18_db_on_the_protocols_validation_records(real_data):
    denoiser = ecg_mamba.pipeline("ecg-denoising", "dr-net-mamba")
    options = {"data_dir": real_data, "sampling_rate": 500, "drop_noisy": True}
    rows = ecg_mamba.load_dataset("ptb-xl", "validation", **options).take(20)
    noise, scores = Noise.from_nstdb(real_data, "validation"), []
    for seed, row in enumerate(rows):
        clean = protocol_target(row, INDEPENDENT_LEADS)
        scores.append(snr(clean["signal"], denoiser(noise.add(clean, "medium", seed))["signal"]))
    assert np.mean(scores) > 18


def test_the_default_gains_17_db_on_unfiltered_validation_records(real_data, denoiser):
    options = {"data_dir": real_data, "sampling_rate": 500, "drop_noisy": True}
    noise, scores, covered = Noise.from_nstdb(real_data, "validation"), [], []
    for seed, row in enumerate(ecg_mamba.load_dataset("ptb-xl", "validation", **options).take(40)):
        clean = diagnostic_band(row)
        noisy = row["signal"] + noise.add(clean, "medium", seed)["signal"] - clean["signal"]
        out = denoiser(noisy, sampling_rate=500)
        scores.append(snr(clean["signal"], out["signal"]) - snr(clean["signal"], noisy))
        covered.append(np.abs(out["signal"] - clean["signal"]) <= out["error"])
    assert np.mean(scores) > 17 and 0.85 < np.mean(covered) < 0.95


def test_the_command_keeps_the_ecg_of_a_raw_holter_record(real_data, tmp_path):
    source = real_data / "qtdb/sel103.hea"
    assert main(["denoise", str(source), "-o", str(tmp_path), "--plot"]) == 0
    raw, out = ecg_mamba.read(source), ecg_mamba.read(tmp_path / "sel103.hea")
    assert (out["leads"], out["sampling_rate"]) == (raw["leads"], 250)
    assert snr(diagnostic_band(raw)["signal"], out["signal"]).min() > 20
