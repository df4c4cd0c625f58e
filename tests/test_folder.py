"""A user's own folder of records, and its table of labels."""

import re

import numpy as np
import pytest

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record

CLEAN = "record,patient,AF,noisy\na,1,1,0\ndeep/b,1,0,\nc,2,0,1\n"


@pytest.fixture
def load(tmp_path):
    for i, name in enumerate(["a", "deep/b", "c"], 1):
        record = {"signal": np.full((1, 100 * i), i), "sampling_rate": 100 * i, "leads": ["II"]}
        ecg_mamba.write(record, tmp_path / name)

    def load(text, **options):
        if text is not None:
            (tmp_path / "Labels.csv").write_bytes(
                text if isinstance(text, bytes) else text.encode()
            )
        rows = ecg_mamba.load_dataset("folder", "all", data_dir=tmp_path, **options)
        return rows.sort("sampling_rate")

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "My study, 2026\n\n" + CLEAN.replace(",", "\t").replace("\nc", "\n\t\t\t\nc"),
        "File Name, Patient ID, AF, noisy,\nA.hea, 1, TRUE, no,\ndeep\\b.dat,1,0.0,NA\n./c,2,0,yes",
        CLEAN.replace("deep/", "").replace("noisy", "noisy,Remarks").replace("c,2", "c,2.0"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_rows(load, text):
    rows = load(text)
    np.testing.assert_array_equal(list(rows["labels"]), [[1, 0], [0, np.nan], [0, 1]])
    assert list(rows["record_id"]) == ["a", "deep/b", "c"] and list(rows["patient_id"]) == [*"112"]
    assert rows[1]["label_names"] == ["AF", "noisy"] and rows[1]["signal"].shape == (1, 200)


@pytest.mark.parametrize(
    ("cells", "names", "labels"),
    [
        (["sinus", "AF", "Sinus"], ["AF", "sinus"], [1, 0, 1]),
        (["sinus", "", "AF"], ["AF", "sinus"], [1, -1, 0]),
        (["AF|LBBB", "AF", "LBBB"], ["AF", "LBBB"], [[1, 1], [1, 0], [0, 1]]),
        (["no\xa0AF", "AF", "no AF"], ["AF", "no AF"], [1, 0, 1]),
        (["10", "2", "0"], ["0", "2", "10"], [2, 1, 0]),
        (["61,5", "40", "7.25"], ["label"], [[61.5], [40], [7.25]]),
    ],
)
def test_one_column_holds_classes_or_numbers(load, cells, names, labels):
    rows = load("record;label\n" + "\n".join(map(";".join, zip("abc", cells, strict=True))))
    assert list(rows["labels"]) == labels and rows[0]["label_names"] == names


def test_the_labels_can_be_picked_out_and_the_splits_given(load, tmp_path):
    text = "record,note,age,Split\na,x,60,Train\nb,y,70,val\nc,z,80,TEST"
    assert list(load(text, label_columns=["AGE"])["labels"]) == [[60], [70], [80]]
    splits = ecg_mamba.load_dataset("folder", data_dir=tmp_path, label_columns=["age"])
    assert [split[0]["record_id"] for split in splits.values()] == ["a", "deep/b", "c"]


def test_what_is_dropped_is_told(load, caplog):
    assert "labels" not in load(None).features
    assert len(load("record,AF\na,1\nb,0\nlost,1")) == 2
    assert "1 of 3 records, which the table names but the folder lacks" in caplog.text
    assert "1 of 3 records, which the table does not name" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,AF\na,1", "needs a header"),
        ("record,AF\na,1\na.hea,0", "twice"),
        ("record,AF\na,1\nb,maybe", "mixes numbers with 'maybe'"),
        ("record,age,AF\na,60,1", "label_columns="),
        ("record;mass\na;1,234", "thousands"),
        ("record,label\na,AF,LBBB", "more cells"),
        ("record,patient,split,AF\na,1,train,1\nb,1,test,0", "more than one split"),
        ("record,split,AF\na,holdout,1", "holdout"),
        ("record,label\na,régulier".encode("cp1252"), "UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(text)


def test_the_docs_fine_tune_a_classifier_on_a_folder(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = ["record,split,polarity"]
    for i in range(28):
        rate, sign = [250, 360][i % 2], [1, -1][i // 2 % 2]
        signal = sign * synthetic_record(i, 2 + i % 3)["signal"]
        ecg_mamba.write({"signal": signal, "sampling_rate": rate, "leads": ["II"]}, f"my-ecgs/{i}")
        table.append(f"{i},{'train' if i < 24 else 'val'},{'up' if sign > 0 else 'down'}")
    (tmp_path / "my-ecgs/labels.csv").write_text("\n".join(table))
    exec(re.search("```python(.*?)```", (repository / "docs/training.md").read_text(), re.S)[1], {})
    classifier = ecg_mamba.pipeline("ecg-classification", "my-classifier")
    best = [classifier(f"my-ecgs/{i}")[0]["label"] for i in range(24, 28)]
    assert best == ["up", "up", "down", "down"]
