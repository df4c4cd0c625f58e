import tempfile
import tracemalloc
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


@pytest.mark.parametrize("suffix", [".hea", ".edf", ".bdf", ".csv"])
@given(
    leads=st.lists(st.sampled_from(["I", "ECG", "Lead II", "chest, a"]), min_size=1, max_size=4),
    rate=st.sampled_from([50, 128, 360, 513.625]) | st.floats(50, 5000),
    length=st.integers(20, 1200),
    size=st.sampled_from([0, 0.02, 1, 5]),
    name=st.sampled_from(["a", "visit 2.b", "Müller", "-x"]),
)
def test_a_written_record_reads_back(suffix, leads, rate, length, size, name):
    signal = size * np.random.default_rng(0).normal(size=(len(leads), length))
    signal[0, 3] = signal[2:] = signal[:, -1] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        record = {"signal": signal, "sampling_rate": rate, "leads": leads}
        path = ecg_mamba.write(record, Path(folder, name + suffix))
        found = ecg_mamba.read(path)
    assert (path.name, found["leads"]) == (name + suffix, leads)
    doubt = {".hea": 1e-14, ".csv": 3e-6 * rate / length}.get(suffix, 1e-8)  # times are in µs
    assert found["sampling_rate"] == pytest.approx(rate, rel=doubt)
    np.testing.assert_allclose(found["signal"], signal, rtol=1e-6, atol=5e-4)


@pytest.mark.parametrize("suffix", [".hea", ".edf", ".bdf", ".csv"])
def test_a_huge_artefact_is_not_clipped(clean, tmp_path, suffix):
    clean["signal"][0, 100:102] = 900, -400
    found = ecg_mamba.read(ecg_mamba.write(clean, tmp_path / f"r{suffix}"))
    assert found["sampling_rate"] == 360
    np.testing.assert_allclose(
        found["signal"], clean["signal"], atol=0.011 if suffix == ".edf" else 5e-4
    )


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


def test_a_header_without_a_length_gives_all_that_is_there(tmp_path):
    assert ecg_mamba.read(save(tmp_path, [("200", "II")] * 3, "r {n} 360"))["signal"].shape == (
        3,
        100,
    )


@pytest.mark.parametrize(
    ("record_line", "cause"),
    [
        ("r 100000000 360 100", "limit is 512"),
        ("r 1 1000000 100", "must be 50 to"),
        ("r 1 360 99999999999999", "limit is 60"),
        ("r 1 360 1500000000", "truncated"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_with_nothing_allocated(
    tmp_path, record_line, cause
):
    header = save(tmp_path, [("200", "II")], record_line)
    tracemalloc.start()
    with pytest.raises(ValueError, match=cause):
        ecg_mamba.read(header)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


@pytest.mark.parametrize("gain", [1000, 0.001])
def test_a_wrong_unit_is_refused_from_a_file_and_from_an_array(denoiser, clean, tmp_path, gain):
    wrong = clean | {"signal": clean["signal"] * gain}
    for source in (wrong, ecg_mamba.write(wrong, tmp_path / "r")):
        with pytest.raises(ValueError, match="check its unit"):
            denoiser(source)


def test_given_names_identify_an_unknown_lead_but_never_rename_a_standard_one(tmp_path):
    header = save(tmp_path, [("200", "ECG"), ("200", "MLII")])
    assert ecg_mamba.read(header, leads=["V1", "II"])["leads"] == ["V1", "II"]
    with pytest.raises(ValueError, match="was given"):
        ecg_mamba.read(header, leads=["V1", "I"])
