import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import find_peaks

import ecg_mamba
from datasets_scripts.ptb_xl import NOISE_FLAGS, PTBXL
from datasets_scripts.synthetic import synthetic_record

STATEMENTS = """,diagnostic,diagnostic_class
NORM,1.0,NORM
IMI,1.0,MI
LVH,1.0,HYP
AFIB,,
"""
ENTRIES = [  # fold, statements, static noise
    (1, {"NORM": 100.0}, None),
    (8, {"IMI": 0.0, "LVH": 50.0, "AFIB": 0.0}, " , I-V1,"),
    (9, {"AFIB": 0.0}, None),
    (10, {"IMI": 100.0}, None),
]


@pytest.fixture
def ptb_xl(tmp_path):
    """A made-up PTB-XL, where wget would put it. Record i is i mV throughout."""
    root, rows = tmp_path / "physionet.org/files/ptb-xl/1.0.3", []
    for i, (fold, codes, noise) in enumerate(ENTRIES, 1):
        names = {100: f"records100/00000/{i:05}_lr", 500: f"records500/00000/{i:05}_hr"}
        for rate, name in names.items():
            record = {"signal": np.full((2, rate), i), "sampling_rate": rate, "leads": ["I", "AVR"]}
            ecg_mamba.write(record, root / name)
        rows.append(
            dict.fromkeys(NOISE_FLAGS)
            | {"ecg_id": i, "patient_id": 10.0 + i, "scp_codes": codes, "static_noise": noise}
            | {"strat_fold": fold, "filename_lr": names[100], "filename_hr": names[500]}
        )
    pd.DataFrame(rows).to_csv(root / "ptbxl_database.csv", index=False)
    (root / "scp_statements.csv").write_text(STATEMENTS)
    return root


@pytest.mark.parametrize("rate", [100, 500])
def test_ptb_xl_has_the_official_folds_labels_and_flags(ptb_xl, tmp_path, rate):
    dataset = ecg_mamba.load_dataset("ptb-xl", data_dir=tmp_path, sampling_rate=rate)
    folds = {name: list(split["fold"]) for name, split in dataset.items()}
    assert folds == {"train": [1, 8], "validation": [9], "test": [10]}
    row, features = dataset["train"][1], dataset["train"].features
    np.testing.assert_array_equal(row["signal"], np.full((2, rate), 2, np.float32), strict=True)
    assert (row["sampling_rate"], row["leads"], row["patient_id"]) == (rate, ["I", "AVR"], "12")
    assert row["labels"] == [0, 1, 0, 0, 1]  # a likelihood of 0 still counts
    assert features["superclasses"].feature.int2str(row["superclasses"]) == ["MI", "HYP"]
    assert features["diagnostic"].feature.int2str(row["diagnostic"]) == ["IMI", "LVH"]
    assert features["statements"].feature.int2str(row["statements"]) == ["IMI", "LVH", "AFIB"]
    assert (row["static_noise"], row["burst_noise"]) == (True, False)


def test_ptb_xl_can_drop_flagged_records(ptb_xl):
    train = ecg_mamba.load_dataset("ptb-xl", "train", data_dir=ptb_xl, drop_noisy=True)
    assert list(train["record_id"]) == ["1"]


def test_the_cache_follows_the_files_and_absent_records_are_reported(ptb_xl, caplog):
    assert len(ecg_mamba.load_dataset("ptb-xl", "train", data_dir=ptb_xl)) == 2
    folder = ptb_xl / "records100/00000"
    shutil.copy(folder / "00002_lr.dat", folder / "00001_lr.dat")
    assert (ecg_mamba.load_dataset("ptb-xl", "train", data_dir=ptb_xl)[0]["signal"] == 2).all()
    (folder / "00002_lr.hea").unlink()
    assert len(ecg_mamba.load_dataset("ptb-xl", "train", data_dir=ptb_xl)) == 1
    assert "dropped 1 of 4 records" in caplog.text


def test_a_broken_record_is_named(ptb_xl):
    (ptb_xl / "records100/00000/00003_lr.dat").write_bytes(b"12")
    with pytest.raises(ValueError, match="00003_lr.*truncated"):
        ecg_mamba.load_dataset("ptb-xl", data_dir=ptb_xl)


def test_a_builder_runs_as_a_module(ptb_xl):
    command = [sys.executable, "-m", "datasets_scripts.ptb_xl", ptb_xl, "--sampling-rate", "500"]
    assert "num_rows: 2" in subprocess.check_output(command, text=True)


def test_the_real_ptb_xl_has_the_published_counts(real_data):
    builder = PTBXL(real_data, drop_noisy=True)
    names = [builder.info.features[each].feature.names for each in ("diagnostic", "statements")]
    assert list(map(len, names)) == [44, 71]
    assert [*map(len, builder.entries.values())] == [13_480, 1639, 1670]


def test_synthetic_records_all_differ_and_follow_their_seed():
    dataset = ecg_mamba.load_dataset("synthetic", records=3)
    signals = [row["signal"] for split in dataset.values() for row in split]
    assert {signal.shape for signal in signals} == {(1, 40 * 360)}
    assert len({signal.tobytes() for signal in signals}) == 9
    np.testing.assert_array_equal(signals[0], synthetic_record([0, 0, 0])["signal"])
    other = ecg_mamba.load_dataset("synthetic", "train", records=3, seed=1)
    assert not np.array_equal(signals[0], other[0]["signal"])


@pytest.mark.parametrize("seed", range(5))
def test_a_synthetic_heart_beats_60_to_80_times_a_minute(seed):
    signal = synthetic_record(seed)["signal"][0]
    peaks, _ = find_peaks(signal, height=0.8 * signal.max(), distance=180)
    assert 59 < 60 * 360 / np.diff(peaks).mean() < 81
