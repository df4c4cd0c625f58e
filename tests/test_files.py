import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecg_mamba


def save(folder, channels, record_line="r {n} 360 100"):
    """A record whose samples are all 200 units, with (gain and unit, name) for each channel."""
    lines = [f"r.dat 16 {gain} 16 0 0 0 0 {name}" for gain, name in channels]
    (folder / "r.hea").write_text("\n".join([record_line.format(n=len(lines)), *lines]) + "\n")
    np.full((100, len(lines)), 200, "<i2").tofile(folder / "r.dat")
    return folder / "r.hea"


@given(
    leads=st.lists(st.sampled_from(["I", "ECG", "Lead II", "chest é"]), min_size=1, max_size=4),
    rate=st.floats(50, 5000),
    size=st.sampled_from([0, 0.01, 1, 500]),
    name=st.sampled_from(["a", "visit 2.b", "Müller", "-x"]),
)
def test_a_written_record_reads_back(leads, rate, size, name):
    signal = size * np.random.default_rng(0).normal(size=(len(leads), 50))
    signal[0, 3] = signal[2:] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        record = {"signal": signal, "sampling_rate": rate, "leads": leads}
        header = ecg_mamba.write(record, Path(folder, name))
        found = ecg_mamba.read(header)
    assert (header.name, found["sampling_rate"], found["leads"]) == (f"{name}.hea", rate, leads)
    np.testing.assert_allclose(found["signal"], signal, rtol=1e-6, atol=5e-4)


def test_writing_refuses_an_existing_record_and_a_name_with_a_line_break(clean, tmp_path):
    with pytest.raises(ValueError, match="line breaks"):
        ecg_mamba.write(clean | {"leads": ["I\nr.dat 16"]}, tmp_path / "r")
    assert not any(tmp_path.iterdir())
    with pytest.raises(FileExistsError):
        ecg_mamba.write(clean, ecg_mamba.write(clean, tmp_path / "r"))


def test_units_become_millivolts(tmp_path):
    units = ["200", "200/mV", "0.2/uV", "0.2/µV", "200000/V", "200/MV"]
    header = save(tmp_path, [(unit, f"V{i + 1}") for i, unit in enumerate(units)])
    np.testing.assert_allclose(ecg_mamba.read(header)["signal"], 1, rtol=1e-6)


def test_a_unit_is_neither_guessed_nor_overruled(tmp_path):
    header = save(tmp_path, [("1/NU", "II")])
    with pytest.raises(ValueError, match="unit is 'NU': pass units="):
        ecg_mamba.read(header)
    np.testing.assert_allclose(ecg_mamba.read(header, units="uV")["signal"], 0.2)
    with pytest.raises(ValueError, match="unit is mV, but uV"):
        ecg_mamba.read(save(tmp_path, [("200/mV", "II")]), units="uV")


def test_a_rate_is_not_guessed(tmp_path):
    header = save(tmp_path, [("200", "II")], "# a comment first\nr {n}")
    with pytest.raises(ValueError, match="sampling rate is missing"):
        ecg_mamba.read(header)
    assert ecg_mamba.read(header, sampling_rate=128)["sampling_rate"] == 128


def test_only_ecg_channels_are_read(tmp_path):
    ecg = ["V", "MCL1", "ECG1", "CM5", "vx", "avf", "MLIII", "D3", "Lead I", "V4-V5"]
    other = ["PLETH", "Resp", "ABP", "EEG Fpz-Cz", "C3-A2", "EMG", "aux", "ECG Resp"]
    header = save(tmp_path, [("200/mV", name) for name in (*other, *ecg)])
    assert ecg_mamba.read(header)["leads"] == ecg
    with pytest.raises(ValueError, match="no ECG channel among: PLETH"):
        ecg_mamba.read(save(tmp_path, [("200/mV", name) for name in other]))


def test_unnamed_channels_have_no_leads(tmp_path):
    header = save(tmp_path, [("200", "")] * 2)
    assert ecg_mamba.read(header)["leads"] is None
    assert ecg_mamba.read(header, leads=["I", "II"])["leads"] == ["I", "II"]


def test_a_record_is_found_by_header_signal_file_or_stem(tmp_path):
    save(tmp_path, [("200", "II")])
    for name in ("r", "r.hea", "r.dat"):
        assert ecg_mamba.read(tmp_path / name)["signal"].shape == (1, 100)


@pytest.mark.parametrize(
    ("name", "leads", "rate", "length"),
    [
        ("mitdb/105", ["MLII", "V1"], 360, 650_000),
        ("formats/wfdb/a103l", ["II", "V"], 250, 82_500),
        ("formats/wfdb/mixedsignals", ["II", "III", "V"], 249.89, 57_600),
        ("formats/wfdb/multi-segment/041s/041s", ["III", "I", "V"], 500, 8000),
    ],
)
def test_real_records_give_their_ecg_at_its_own_rate(real_data, name, leads, rate, length):
    record = ecg_mamba.read(real_data / name)
    assert (record["leads"], record["sampling_rate"]) == (leads, pytest.approx(rate))
    assert record["signal"].shape == (len(leads), length)
