"""The shipped model on PhysioNet's records. These skip without ECG_MAMBA_DATA."""

import numpy as np

import ecg_mamba
from ecg_mamba.cli import main
from ecg_mamba.metrics import snr
from ecg_mamba.noise import Noise
from ecg_mamba.targets import band_pass, protocol_target
from modeling_ecg_mamba.leads import INDEPENDENT_LEADS


def test_it_reaches_18_db_on_the_protocols_validation_records(real_data, denoiser):
    options = {"data_dir": real_data, "sampling_rate": 500, "drop_noisy": True}
    rows = ecg_mamba.load_dataset("ptb-xl", "validation", **options).take(40)
    noise, scores = Noise.from_nstdb(real_data, "validation"), []
    for seed, row in enumerate(rows):
        clean = protocol_target(row, INDEPENDENT_LEADS)
        scores.append(snr(clean["signal"], denoiser(noise.add(clean, "medium", seed))["signal"]))
    assert np.mean(scores) > 18


def test_the_command_keeps_the_ecg_of_a_raw_holter_record(real_data, tmp_path):
    source = real_data / "qtdb/sel103.hea"
    assert main(["denoise", str(source), "-o", str(tmp_path), "--plot"]) == 0
    raw, out = ecg_mamba.read(source), ecg_mamba.read(tmp_path / "sel103.hea")
    assert (out["leads"], out["sampling_rate"]) == (raw["leads"], 250)
    assert snr(band_pass(raw["signal"], 250), out["signal"]).min() > 15
