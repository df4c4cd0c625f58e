"""EDF, DICOM and NumPy files, and what a denoised file keeps of its input."""

from datetime import date, datetime, time

import edfio
import numpy as np
import pandas as pd
import pydicom
import pytest
import wfdb

import ecg_mamba
from modeling_ecg_mamba.reading import ECGFile

START = datetime(2021, 3, 4, 23, 59, 50, 250_000)
NOTES = [edfio.EdfAnnotation(0, None, "Start"), edfio.EdfAnnotation(12.5, 3, "Schmerz, stärker")]


def save_edf(path, noisy):
    """ECG in µV, beside an EEG in µV and a slower respiration."""
    file, signal = (
        (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    )
    rng, microvolts = np.random.default_rng(0), {"physical_dimension": "uV"}
    signals = [
        signal(rng.normal(0, 20, 10800), 360, label="EEG Fpz-Cz", **microvolts),
        signal(1000.0 * noisy["signal"][0].astype(float), 360, label="ECG II", **microvolts),
        signal(rng.normal(500, 20, 900), 30, label="Resp", physical_dimension="Ohm"),
    ]
    dates = {"recording": edfio.Recording(startdate=START.date()), "starttime": START.time()}
    file(signals, patient=edfio.Patient(name="Roe_Jane"), annotations=NOTES, **dates).write(path)
    return path


@pytest.mark.parametrize("suffix", [".edf", ".bdf"])
def test_edf_comes_back_as_edf_with_all_else_unchanged(denoiser, noisy, tmp_path, suffix):
    path = save_edf(tmp_path / f"r{suffix}", noisy)
    record = ecg_mamba.read(path)
    assert (record["leads"], record["sampling_rate"]) == (["ECG II"], 360)
    np.testing.assert_allclose(record["signal"], noisy["signal"], atol=1e-4)
    (written,) = ecg_mamba.denoise_files(path, tmp_path / "out", model=denoiser).written
    before, after = map(getattr(edfio, f"read_{suffix[1:]}"), (path, written))
    assert datetime.combine(after.startdate, after.starttime) == START
    assert (after.annotations, after.labels) == (tuple(NOTES), before.labels)
    for i in (0, 2):
        np.testing.assert_array_equal(after.signals[i].data, before.signals[i].data)
    np.testing.assert_allclose(after.signals[1].data, denoiser(record)["signal"][0], atol=1e-4)


@pytest.mark.parametrize("format", ["wfdb", "csv"])
def test_another_format_keeps_the_start_the_channels_and_the_notes(
    denoiser, noisy, tmp_path, format
):
    path = save_edf(tmp_path / "r.edf", noisy)
    (written,) = ecg_mamba.denoise_files(
        path, tmp_path / "out", model=denoiser, format=format
    ).written
    source, resp = ECGFile(written).source, edfio.read_edf(path).signals[2].data
    assert (source.start, [each.unit for each in source.channels]) == (START, ["uV", "mV", "Ohm"])
    (found,) = source.samples([2], 0, source.frames)
    np.testing.assert_allclose(found[~np.isnan(found)], resp, atol=2e-3)
    if format == "wfdb":
        notes = wfdb.read_annotations(written.with_suffix(""), annotator="notes")
        assert (notes.aux_note, notes.sample[1]) == (["Start", "Schmerz, stärker (3 s)"], 4500)
    else:
        notes = pd.read_csv(written.with_suffix(".annotations.csv"))
        assert notes.fillna(0).values.tolist() == [[0, 0, "Start"], [12.5, 3, "Schmerz, stärker"]]


def test_wfdb_keeps_its_annotation_files_and_other_channels(denoiser, noisy, tmp_path):
    values = np.stack([noisy["signal"][0], np.arange(10800) % 90 + 40.5], axis=1)
    fields = {"fs": 360, "units": ["mV", "mmHg"], "sig_name": ["II", "ABP"], "fmt": ["16"] * 2}
    fields |= {"adc_gain": [200, 2], "baseline": [0, -7], "base_time": time(8, 0, 1, 500_000)}
    beats = wfdb.Annotation("r", "atr", np.array([77, 370]), ["N", "V"])
    content = wfdb.Record(p_signal=values, base_date=date(1999, 1, 2), **fields)
    wfdb.write_record(tmp_path / "r", content, annotations={"atr": beats})
    ecg_mamba.denoise_files(tmp_path / "r.hea", tmp_path / "out", model=denoiser)
    found = wfdb.read_record(tmp_path / "out/r", layout="uniform")
    np.testing.assert_array_equal(found.signals.values[:, 1], values[:, 1])
    assert (found.metadata.base_date, found.metadata.base_time) == (
        date(1999, 1, 2),
        fields["base_time"],
    )
    assert (tmp_path / "out/r.atr").read_bytes() == (tmp_path / "r.atr").read_bytes()
    ecg_mamba.denoise_files(tmp_path / "r.hea", tmp_path / "edf", model=denoiser, format="edf")
    notes = edfio.read_edf(tmp_path / "edf/r.edf").annotations
    assert [(round(each.onset * 360), each.text) for each in notes] == [(77, "N"), (370, "V")]


def test_a_discontinuous_edf_has_missing_samples_between_its_parts(noisy, tmp_path):
    content = save_edf(tmp_path / "r.edf", noisy).read_bytes().replace(b"EDF+C", b"EDF+D")
    for second in range(29, 19, -1):
        content = content.replace(b"+%d.25\x14\x14" % second, b"+%d.25\x14\x14" % (second + 7))
    (tmp_path / "r.edf").write_bytes(content)
    expected = np.insert(noisy["signal"], [7200] * 7 * 360, np.nan, axis=1)
    np.testing.assert_allclose(ecg_mamba.read(tmp_path / "r.edf")["signal"], expected, atol=1e-4)


def save_dicom(path, counts):
    def code(value, meaning):
        return [dataset(CodeValue=value, CodeMeaning=meaning)]

    def dataset(**fields):
        made = pydicom.Dataset()
        made.update(fields)
        return made

    def group(values, originality):
        sensitivity = {"ChannelSensitivity": 2.5, "ChannelSensitivityUnitsSequence": code("uV", "")}
        names = ["Lead I (Einthoven)", "Lead aVF"]
        return dataset(
            WaveformOriginality=originality,
            NumberOfWaveformChannels=2,
            NumberOfWaveformSamples=values.shape[1],
            SamplingFrequency=500,
            ChannelDefinitionSequence=[
                dataset(ChannelSourceSequence=code("", name), **sensitivity) for name in names
            ],
            WaveformBitsAllocated=16,
            WaveformSampleInterpretation="SS",
            WaveformData=values.T.astype("<i2").tobytes(),
        )

    groups = [group(counts[:, :100], "DERIVED"), group(counts, "ORIGINAL")]
    identity = {"SOPClassUID": pydicom.uid.GeneralECGWaveformStorage, "SOPInstanceUID": "1.2.3"}
    content = dataset(WaveformSequence=groups, AcquisitionDateTime="20200102030405", **identity)
    content.save_as(path, implicit_vr=True, little_endian=True, enforce_file_format=True)
    return path


def test_dicom_gives_its_rhythm_strip_in_millivolts(tmp_path):
    counts = np.random.default_rng(0).integers(-400, 400, (2, 1500))
    ecg = ECGFile(save_dicom(tmp_path / "r.DCM", counts))
    assert (ecg.leads, ecg.sampling_rate, ecg.source.start) == (
        ["I", "aVF"],
        500,
        datetime(2020, 1, 2, 3, 4, 5),
    )
    np.testing.assert_allclose(ecg.read()["signal"], counts / 400, rtol=1e-6)


@pytest.mark.parametrize(
    "arrange", [np.array, np.transpose, np.asfortranarray, lambda x: x.T.copy()]
)
def test_numpy_needs_a_rate_and_a_unit_and_takes_either_axis_order(tmp_path, arrange):
    counts = np.random.default_rng(0).integers(-900, 900, (2, 700), np.int16)
    np.save(path := tmp_path / "r.npy", arrange(counts))
    with pytest.raises(ValueError, match="pass sampling_rate="):
        ecg_mamba.read(path)
    with pytest.raises(ValueError, match="pass units="):
        ecg_mamba.read(path, 250)
    np.savez_compressed(tmp_path / "r.npz", signal=arrange(counts), fs=250, units="uV", leads=None)
    for record in (ecg_mamba.read(path, 250, "uV"), ecg_mamba.read(tmp_path / "r.npz")):
        assert (record["sampling_rate"], record["leads"]) == (250, None)
        np.testing.assert_allclose(record["signal"], counts / 1000, rtol=1e-6)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "r.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(ValueError, match="real numbers"):
        ecg_mamba.read(tmp_path / "r.npy", 250, "mV")


@pytest.mark.parametrize("name", ["r.edf", "r.bdf", "r.dcm", "r.npy", "r.npz"])
def test_a_file_cut_anywhere_gets_an_error_that_names_it(noisy, tmp_path, name):
    path, counts = tmp_path / name, (400 * noisy["signal"].reshape(2, -1)).astype(int)
    savers = {"dcm": save_dicom, "npy": np.save, "npz": np.savez}
    savers[name[2:]](path, counts) if name[2:] in savers else save_edf(path, noisy)
    content = path.read_bytes()
    for size in (*range(0, 1400, 37), len(content) // 2, len(content) - 9):
        path.write_bytes(content[:size])
        with pytest.raises((ValueError, OSError), match=name):
            ecg_mamba.read(path, 360 if "df" in name else 500, "uV")


@pytest.mark.parametrize(
    ("name", "options", "leads", "rate", "length"),
    [
        ("anonymous_ecg.dcm", {}, 12, 1000, 10_000),
        ("apple_watch.csv", {}, 1, 512.5, 5125),
        ("polar_h10.csv", {"units": "mV"}, 1, 130.17, 7800),
        ("wfdb/E07500.hea", {}, 12, 500, 5000),
        ("wfdb/mixedsignals.hea", {}, 3, 249.89, 57_600),
        ("wfdb/multi-segment/041s/041s.hea", {}, 3, 500, 8000),
    ],
)
def test_real_files_are_denoised_into_files_of_the_same_form(
    denoiser, real_data, tmp_path, name, options, leads, rate, length
):
    path = real_data / "formats" / name
    (written,) = ecg_mamba.denoise_files(path, tmp_path, model=denoiser, **options).written
    before, after = ECGFile(path, **options), ECGFile(written)
    assert before.shape == after.shape == (leads, length)
    assert before.sampling_rate == pytest.approx(rate, abs=0.01)
    assert after.sampling_rate == pytest.approx(before.sampling_rate, rel=1e-7)
    assert (after.leads, after.source.start) == (before.leads, before.source.start)
    np.testing.assert_allclose(
        after.read()["signal"], denoiser(path, **options)["signal"], atol=1e-3
    )
    for i in set(range(len(before.source.channels))) - set(before.rows):
        kept = (each.source.samples([i], 0, each.source.frames) for each in (before, after))
        np.testing.assert_allclose(*kept, atol=1e-5)
