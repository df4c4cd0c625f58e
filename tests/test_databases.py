"""The builders of the other databases. INCART and European ST-T are made up, in their layouts."""

import hashlib

import datasets
import numpy as np
import pytest
import torch
import wfdb
from huggingface_hub import DatasetCard
from hypothesis import given
from hypothesis import strategies as st
from servers import PhysioNet, serve

import ecg_mamba
from datasets_scripts import european_st_t, export
from datasets_scripts.annotations import cut, resample
from ecg_mamba.labels import label_matrix
from modeling_ecg_mamba.leads import STANDARD_LEADS

NAN = np.nan
INCART = {
    "I01": ["<age>: 65 <sex>: F <diagnoses> Coronary artery disease", "patient 1", "blocked APCs"],
    "I03": ["<age>: 59 <sex>: M <diagnoses> Acute MI", "patient 2", "ST elevation, PVCs"],
    "I06": ["<age>: 80 <sex>: M <diagnoses> Transient ischemic attack", "patient 3", "PVCs"],
    "I08": ["<age>: 51 <sex>: F", "patient 4", "ventricular bigeminy"],
    "I09": ["<age>: 68 <sex>: M", "patient 5", "AV nodal block 2 degree Moebits 1"],
    "I10": ["<age>: 68 <sex>: M <diagnoses> left ventricular hypertrophy", "patient 5", "WPW"],
}
NOTES = {
    1000: "(ST0+\0\0junk",
    2000: "AST0+600",
    3000: "ST0+)",
    4000: "(st1-",
    4500: "st1-)",
    20_000: "(T1-",
}


def write(folder, name, leads, rate, seconds, fmt, gain, comments=(), notes=None):
    """A record with a spike and a beat mark in the middle of each second, and no unit."""
    folder.mkdir(parents=True, exist_ok=True)
    beats = np.arange(seconds) * rate + rate // 2
    signal = np.zeros((seconds * rate, len(leads)), int)
    signal[beats] = gain
    count = len(leads)
    fields = {"fmt": [fmt] * count, "adc_gain": [gain] * count, "baseline": [0] * count}
    record = wfdb.Record(d_signal=signal, fs=rate, units=["mV"] * count, **fields)
    wfdb.write_record(folder / name, record)
    lines = [f"{name} {count} {rate} {len(signal)}"]
    lines += [f"{name}.dat {fmt} {gain} 12 0 0 {seconds * gain % 65536} 0 {each}" for each in leads]
    (folder / f"{name}.hea").write_text("\n".join([*lines, *(f"#{each}" for each in comments), ""]))
    marks = sorted([(i, "N", "") for i in beats] + [(i, "s", n) for i, n in (notes or {}).items()])
    samples, symbols, texts = map(list, zip(*marks, strict=True))
    annotation = wfdb.Annotation(name, "atr", np.array(samples), symbols, aux_note=texts)
    wfdb.write_annotations(folder / f"{name}.atr", annotation)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    top = tmp_path_factory.mktemp("databases")
    leads = [name.upper() for name in STANDARD_LEADS]
    for name, comments in INCART.items():
        folder = top / "physionet.org/files/incartdb/1.0.0/files"
        write(folder, name, leads, 257, 8, "16", 306, comments)
    for name in ("e0103", "e0104", "e0105", "e0118", "e0121", "e0129", "e0133"):
        folder = top / "european-st-t-database-1.0.0"
        write(folder, name, ["V4", "MLIII"], 250, 130, "212", 200, notes=NOTES)
    return top


def beats_are_on_the_spikes(row):
    samples, lead = [each["sample"] for each in row["beats"]], row["signal"][0]
    return len(samples) > 0 and (lead[samples] > 0.6 * lead.max()).all()


def test_incart_has_patients_beats_and_superclasses_with_the_unknown_kept_apart(root):
    splits = ecg_mamba.load_dataset("incart", data_dir=root)
    patients = {name: list(split["patient_id"]) for name, split in splits.items()}
    assert patients == {"train": ["1", "2", "3"], "validation": ["4"], "test": ["5", "5"]}
    rows = ecg_mamba.load_dataset("incart", "all", data_dir=root)
    expected = [[NAN, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 1, 0, 0], [NAN] * 5]
    expected += [[0, NAN, NAN, 1, NAN], [0, 0, 0, 1, 1]]
    np.testing.assert_array_equal(list(rows["labels"]), expected)
    groups = [[f"superclasses/{name}"] for name in rows.features["superclasses"].feature.names]
    np.testing.assert_array_equal(label_matrix(rows, groups), expected)
    row = rows[1]
    assert (row["age"], row["sex"], row["diagnoses"]) == (59, "M", "Acute MI")
    assert row["signal"].shape == (12, 8 * 257) and row["signal"].max() == pytest.approx(1)
    assert beats_are_on_the_spikes(row)


def test_european_st_t_keeps_subjects_apart_and_reads_episodes(root):
    splits = ecg_mamba.load_dataset("european-st-t", data_dir=root)
    assert {name: list(split["patient_id"]) for name, split in splits.items()} == {
        "train": ["e0103", "e0104", "e0129", "e0129"],
        "validation": ["e0105"],
        "test": ["e0118", "e0118"],
    }
    row = splits["train"][0]
    assert [tuple(each.values()) for each in row["episodes"]] == [
        (1000, 3000, "ST", "+", 0, False, 600),
        (4000, 4500, "ST", "-", 1, True, None),
        (20_000, 130 * 250, "T", "-", 1, False, None),
    ]
    assert len(row["beats"]) == 130 and row["leads"] == ["V4", "MLIII"]
    for names in map(str.split, european_st_t.HELD_OUT.values()):
        assert len(names) == 18 and len({european_st_t.split_of(name) for name in names}) == 1


def test_the_papers_segments_are_evenly_spaced_and_keep_their_marks(root, monkeypatch, caplog):
    monkeypatch.setattr(european_st_t, "PAPER_COUNTS", {"train": 9, "validation": 5, "test": 2})
    splits = ecg_mamba.load_dataset("edb", data_dir=root, paper_segments=True, sampling_rate=360)
    assert splits.num_rows == {"train": 9, "validation": 3, "test": 2}
    assert "e0105 has room for 3 segments, not 5" in caplog.text
    assert list(splits["train"]["start_seconds"])[:5] == [0, 45, 90, 0, 90]
    for row in splits["train"]:
        assert row["signal"].shape == (2, 14_400) and beats_are_on_the_spikes(row)
    (episode,) = splits["train"][1]["episodes"]
    assert (episode["start"], episode["end"]) == ((80 - 45) * 360, 14_400)


@given(
    start=st.integers(0, 20_000), size=st.integers(500, 9000), rate=st.sampled_from([360, 513.625])
)
def test_annotations_follow_any_cut_and_rate(root, start, size, rate):
    whole = next(iter(ecg_mamba.load_dataset("edb", "test", streaming=True, data_dir=root)))
    row = resample(cut(whole, start, start + size), rate)
    assert beats_are_on_the_spikes(row) and row["start_seconds"] == pytest.approx(start / 250)
    assert len(row["beats"]) == np.count_nonzero(whole["signal"][0, start : start + size])
    inside = sum(
        max(0, min(e["end"], start + size) - max(e["start"], start)) for e in whole["episodes"]
    )
    kept = sum(each["end"] - each["start"] for each in row["episodes"])
    assert kept / rate == pytest.approx(inside / 250, abs=0.02)


def test_a_stream_reads_only_what_is_asked_for_and_shares_out_among_workers(root, tmp_path):
    stream = ecg_mamba.load_dataset("incart", "train", True, data_dir=root, cache_dir=tmp_path)
    stored = ecg_mamba.load_dataset("incart", "train", data_dir=root)
    np.testing.assert_array_equal(next(iter(stream))["signal"], stored[0]["signal"], strict=True)
    loader = torch.utils.data.DataLoader(stream, None, num_workers=2, collate_fn=dict)
    assert sorted(row["record_id"] for row in loader) == ["I01", "I03", "I06"]
    assert not list(tmp_path.rglob("*.arrow"))
    batch = ecg_mamba.ECGCollator(ecg_mamba.EncoderFeatureExtractor())(list(stream))
    assert batch["labels"].shape == (3, 5)


def test_an_export_loads_with_plain_datasets(root, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "FILE_BYTES", 1)
    monkeypatch.setattr("datasets_scripts.builder.TABLE_ROWS", 2)
    folder = ecg_mamba.export_dataset("incart", tmp_path / "out", data_dir=root)
    found, expected = (
        datasets.load_dataset(str(folder)),
        ecg_mamba.load_dataset("incart", data_dir=root),
    )
    for name, split in expected.items():
        assert found[name].features == split.features
        np.testing.assert_equal(found[name][:], split.with_format(None)[:])
    card = DatasetCard.load(folder / "README.md")
    assert card.data.license == "odc-by" and "St Petersburg" in card.text
    assert len(list(folder.glob("data/train-*"))) == 2 and str(root) not in card.content
    with pytest.raises(FileExistsError):
        ecg_mamba.export_dataset("incart", folder, data_dir=root)


@pytest.fixture
def physionet(root, tmp_path, monkeypatch):
    folder = root / "european-st-t-database-1.0.0"
    files = {path.name: path.read_bytes() for path in folder.iterdir()} | {"manual.pdf": b"large"}
    listed = [f"{hashlib.sha256(content).hexdigest()} {name}" for name, content in files.items()]
    files["SHA256SUMS.txt"] = "\n".join(listed).encode()
    files = {f"edb/1.0.0/{name}": content for name, content in files.items()}
    with serve(PhysioNet, files=files, cut_short=set()) as server:
        monkeypatch.setenv("ECG_MAMBA_PHYSIONET", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
        yield server


def test_a_download_resumes_and_is_not_repeated(physionet, root):
    name = "edb/1.0.0/e0104.dat"
    physionet.cut_short.add(name)
    with pytest.raises(OSError, match="Run this again"):
        ecg_mamba.load_dataset("european-st-t")
    found = ecg_mamba.load_dataset("european-st-t", "train")[1]
    np.testing.assert_equal(found, ecg_mamba.load_dataset("edb", "train", data_dir=root)[1])
    first, second = (start for path, start in physionet.requests if path == name)
    assert first == 0 and second > 0 and not any("pdf" in path for path, _ in physionet.requests)
    physionet.requests.clear()
    assert len(ecg_mamba.load_dataset("european-st-t", "test")) == 2 and not physionet.requests


def test_a_corrupt_download_is_not_kept(physionet, tmp_path):
    physionet.files["edb/1.0.0/e0104.dat"] = b"wrong"
    with pytest.raises(OSError, match="e0104.dat does not match its checksum"):
        ecg_mamba.load_dataset("european-st-t")
    assert not list(tmp_path.rglob("e0104.dat*"))


def test_a_listing_that_leaves_its_folder_is_refused(physionet):
    physionet.files["edb/1.0.0/SHA256SUMS.txt"] = f"{'0' * 64} ../e0103.dat".encode()
    with pytest.raises(OSError, match="no list of this database"):
        ecg_mamba.load_dataset("european-st-t")


def test_mimic_is_downloaded_only_on_request(physionet):
    with pytest.raises(ValueError, match="download=True"):
        ecg_mamba.load_dataset("mimic-iv-ecg")
    assert not physionet.requests


def test_the_real_mimic_demo_keeps_patients_apart_and_its_lead_order(real_data):
    splits = ecg_mamba.load_dataset("mimic-iv-ecg", data_dir=real_data, sampling_rate=250)
    patients = [set(split["patient_id"]) for split in splits.values()]
    assert sum(splits.num_rows.values()) == 40 and sum(map(len, patients)) == len(
        set.union(*patients)
    )
    row = splits["train"][0]
    assert row["leads"][4:6] == ["aVF", "aVL"] and row["signal"].shape == (12, 2500)


def test_the_real_qt_database_and_its_excerpts_hold_out_the_same_patients(real_data):
    test = ecg_mamba.load_dataset("qt", "test", streaming=True, data_dir=real_data)
    rows = {row["record_id"]: row for row in test}
    excerpts = ecg_mamba.load_dataset("edb", "test", True, data_dir=real_data, excerpts=True)
    episodes = {row["record_id"]: row["episodes"] for row in excerpts}
    assert sum(row["benchmark_test"] for row in rows.values()) == 14
    assert len(episodes) == 9 and {*episodes, "sel100"} <= rows.keys()
    assert [(each["kind"], each["lead"]) for each in episodes["sele0106"]] == [("ST", 1), ("T", 1)]
    assert {"(", "p", "t", ")"} <= {each["symbol"] for each in rows["sele0106"]["waves"]}


def test_the_real_nstdb_is_split_by_time(real_data):
    splits = ecg_mamba.load_dataset("nstdb", data_dir=real_data)
    assert list(splits["test"]["start_seconds"]) == [1350] * 3
    assert splits["train"][2]["signal"].shape == (2, 15 * 60 * 360)
    assert len(splits["stress"][0]["beats"]) > 2000
