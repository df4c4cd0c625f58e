"""Classifying and embedding, with small untrained models. test_classifier.py has the real ones."""

import gc
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from ecg_mamba import EncoderConfig, EncoderFeatureExtractor, EncoderForSequenceClassification
from ecg_mamba.cli import main
from modeling_ecg_mamba import pipeline_encoder

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "d_state": 4, "residual": True}


def build(task="ecg-classification", **fields):
    torch.manual_seed(0)
    defaults = {"problem_type": "multi_label_classification", "id2label": {0: "A", 1: "=B", 2: "C"}}
    config = EncoderConfig(sampling_rate=100, dt_min=0.1, dt_max=1.0, **SMALL | defaults | fields)
    extractor = EncoderFeatureExtractor(100)
    model = EncoderForSequenceClassification(config)
    return ecg_mamba.pipeline(task, model, feature_extractor=extractor, device="cpu")


@pytest.fixture(scope="module")
def classifier():
    return build(bidirectional=True)


@pytest.fixture(scope="module", params=[False, True], ids=["forward", "both ways"])
def embedder(request):
    return build("ecg-feature-extraction", bidirectional=request.param)


def record(leads=("II", "V1"), seconds=10, rate=360):
    signals = [synthetic_record(i, seconds * rate / 360)["signal"][0] for i in range(len(leads))]
    return {"signal": np.stack(signals), "sampling_rate": rate, "leads": list(leads)}


def close(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found, expected, atol=tolerance)


def test_scores_come_sorted_and_are_the_models(classifier):
    found = classifier(record(), top_k=None)
    logits = classifier.model(**classifier.feature_extractor(record())).logits[0].detach()
    close([each["score"] for each in found], logits.sigmoid().sort(descending=True).values)
    assert found[0]["label"] == classifier.model.config.id2label[int(logits.argmax())]
    assert classifier(record(), top_k=2) == found[:2] and json.dumps(found)


def test_single_label_scores_add_up_and_regression_is_left_alone():
    scores = build(problem_type="single_label_classification")(record())
    assert sum(each["score"] for each in scores) == pytest.approx(1)
    assert build(problem_type="regression")(record()) == build()(record(), function_to_apply="none")


@pytest.mark.parametrize("names", [["v1", "ii"], ["MCL1", "MLII"], ["Lead V1", "D2"]])
def test_leads_match_by_name_in_any_order(embedder, names):
    source = record()
    close(embedder(source | {"signal": source["signal"][::-1], "leads": names}), embedder(source))


def test_an_unknown_lead_is_left_out_and_never_stands_in(embedder):
    alone = embedder(record(["II"]))
    for other in ("V", "ECG1", "MLII"):  # beside II itself, its alias is not needed
        close(embedder(record(["II", other])), alone)
    assert not np.allclose(embedder(record(["I"])), alone, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"leads": ["V", "ECG1"]}, "knows none of the leads"),
        ({"leads": None}, "pass leads="),
        ({"leads": ["II", "ii"]}, "More than one"),
        ({"signal": record()["signal"][:, :500]}, "needs 2 s"),
        ({"signal": record()["signal"] * np.nan}, "missing"),
        ({"signal": record()["signal"] * 1000}, "unit"),
        ({"signal": record()["signal"] / 1000}, "unit"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(classifier, change, cause):
    with pytest.raises(ValueError, match=cause):
        classifier(record() | change)


def test_a_batch_of_mixed_records_equals_each_alone(embedder):
    gappy, flat = record(seconds=7), record() | {"signal": np.zeros((2, 720))}
    gappy["signal"][0, 100:900] = np.nan
    records = [record(), record(["I"], 2, 513.625), gappy, flat, record(["aVF"]), record(rate=100)]
    alone = np.stack([embedder(each) for each in records])
    assert np.isfinite(alone).all() and embedder([]) == []
    close(embedder(records), alone)
    close(list(embedder(iter(records), batch_size=1)), alone)
    padded = embedder.encoder(**embedder.feature_extractor(records)).pooler_output
    close(padded.detach(), alone)


def test_segments_cover_the_record_and_average_to_the_whole(embedder):
    source = record(seconds=41)
    source["signal"][:, 3600:7200] = np.nan
    found = embedder(source, segment_seconds=10)
    spans = [(each["start"], each["end"]) for each in found["segments"]]
    first, missing, *rest = (each["embedding"] for each in found["segments"])
    assert spans == [(0, 10), (10, 20), (20, 30), (30, 41)] and missing is None
    close(np.average([first, *rest], axis=0, weights=[10, 10, 11]), found["embedding"])
    close(found["embedding"], embedder(source))


def test_windows_of_a_long_record_give_the_one_pass_result(embedder, monkeypatch):
    source = record(seconds=200)
    expected = embedder.encoder(**embedder.feature_extractor(source)).last_hidden_state[0].detach()
    monkeypatch.setattr(pipeline_encoder, "WINDOW_SECONDS", 45)
    found = [each["embedding"] for each in embedder(source, segment_seconds=8)["segments"]]
    close(found, expected.view(25, 800, -1).mean(1))


@given(
    rate=st.sampled_from([100, 128, 257, 360, 513.625]),
    cuts=st.lists(st.integers(1, 2400), max_size=8, unique=True),
)
def test_a_stream_gives_what_the_whole_record_gives(rate, cuts):
    embedder, source = build("ecg-feature-extraction"), record(seconds=25, rate=rate)
    source["signal"][0, 1000:1100] = np.nan
    chunks = np.split(source["signal"], sorted(cuts), axis=1)
    options = {"sampling_rate": rate, "leads": source["leads"], "segment_seconds": 7}
    expected = embedder(source["signal"], **options)["segments"]
    for found, wanted in zip(embedder.stream(chunks, **options), expected, strict=True):
        for key in ("start", "end", "embedding"):
            close(found[key], wanted[key], 0.02 if key == "end" else 1e-3)


def test_a_stream_answers_as_it_goes_in_memory_that_does_not_grow():
    chunk, sent, sizes = record(seconds=5), [], []

    def live():
        while True:
            sent.append(None)
            yield chunk

    results = build().stream(live())
    assert next(results)["end"] == 10 and len(sent) == 3
    tracemalloc.start()
    for count in (20, 100):
        for _ in range(count):
            next(results)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < sizes[0] + 100_000  # the added signal is 3 MB


def test_only_a_forward_model_streams_and_only_one_kind_of_chunk(classifier):
    with pytest.raises(ValueError, match="both ways"):
        classifier.stream([record()])
    with pytest.raises(ValueError, match="changed"):
        list(build().stream([record(), record(rate=250)]))


def test_a_model_that_does_not_suit_the_task_is_refused(classifier, tmp_path):
    classifier.model.encoder.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no trained classification head"):
        ecg_mamba.pipeline("ecg-classification", tmp_path)
    with pytest.raises(ValueError, match="needs a denoiser"):
        ecg_mamba.pipeline("ecg-denoising", tmp_path)
    with pytest.raises(ValueError, match="needs an ecg_encoder"):
        ecg_mamba.pipeline("ecg-feature-extraction", "dr-net-mamba")
    with pytest.raises(ValueError, match="rate and leads"):
        extractor = EncoderFeatureExtractor(250)
        ecg_mamba.pipeline("ecg-classification", classifier.model, feature_extractor=extractor)


@pytest.fixture
def command(classifier, tmp_path, monkeypatch):
    classifier.save_pretrained(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    ecg_mamba.write(record(), "=in/a")
    ecg_mamba.write(record(seconds=70), "=in/deeper/a")
    return lambda *arguments: main([*arguments, "--model", "model"])


def test_classify_scores_a_folder_over_time_and_goes_past_a_bad_record(command, classifier, capsys):
    ecg_mamba.write(record(["ECG"]), "=in/b")
    assert command("classify", "=in", "-o", "out") == 1
    assert "b.hea: The model knows none" in capsys.readouterr().err
    table = pd.read_csv("out/scores.csv")
    assert list(table.columns) == ["record", "span", "start", "end", "A", "'=B", "C"]
    assert list(table.record.unique()) == ["'=in/a.hea", "'=in/deeper/a.hea"]  # never a formula
    assert list(table.span) == ["record"] * 2 + ["segment"] * 7
    expected = {each["label"]: each["score"] for each in classifier("=in/a")}
    close(table.loc[0, ["A", "'=B", "C"]].tolist(), [expected[name] for name in ("A", "=B", "C")])
    assert command("classify", "=in/a", "-o", "out") == 0
    assert "Skipped 1" in capsys.readouterr().out and len(pd.read_csv("out/scores.csv")) == 9


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_embed_writes_the_pipelines_vectors(command, kind):
    assert command("embed", "=in", "-o", f"vectors.{kind}") == 0
    expected = ecg_mamba.pipeline("ecg-feature-extraction", "model")(["=in/a", "=in/deeper/a"])
    close(getattr(pd, f"read_{kind}")(f"vectors.{kind}").iloc[:, 4:], expected)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_half_an_hour_of_twelve_leads_fits_in_290_mb(repository):
    script = repository / "benchmarks/speed/encoder_memory.py"
    # One of the paper's four blocks: each works on one piece at a time, so depth adds no memory.
    # Nor does length: that preset looks only forward, and takes a minute at a time.
    for model in (["classifier"], ["paper", "--blocks", "1", "--minutes", "5"]):
        output = subprocess.check_output([sys.executable, script, *model], text=True)
        assert json.loads(output)["megabytes"] <= 290


def test_a_stream_refuses_a_wrong_unit_but_outlasts_a_lead_that_comes_off():
    faint = record() | {"signal": record()["signal"] / 1000}
    assert len(list(build().stream([record(), record(), faint, faint]))) == 4
    with pytest.raises(ValueError, match="unit"):
        list(build().stream([faint, faint]))
