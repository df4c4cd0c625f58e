import json

import numpy as np
import pytest
from PIL import Image

import ecg_mamba
from ecg_mamba import qt_protocol as qt
from ecg_mamba.cli import main
from ecg_mamba.evaluation import EXPERIMENTS
from ecg_mamba.evaluation.classical import high_pass
from ecg_mamba.evaluation.runs import BUDGETS, Runs, load_experiment, merged
from ecg_mamba.metrics import distances


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture
def quick(real_data):
    def run(experiment, models, **options):
        return ecg_mamba.evaluate(experiment, models, data_dir=real_data, budget="quick", **options)

    return run


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_each_experiment_trains_scores_and_reports(experiment, real_data, runs, tmp_path, capsys):
    places = ["--data-dir", str(real_data), "--runs", str(runs), "-o", str(tmp_path)]
    assert main(["evaluate", experiment, "--quick", *places]) == 0
    text, table = ((tmp_path / name).read_text() for name in ("results.json", "table.md"))
    assert all("smoke test" in each for each in (text, table, capsys.readouterr().out))
    assert str(runs) not in text + table and Image.open(tmp_path / "plot.png").width > 400
    results = json.loads(text)
    assert results["training"]
    for row in results["tables"][0]["rows"].values():
        value, low, high = next(iter(row.values()))
        assert np.isfinite(value) and low <= high


def test_a_function_is_scored_on_the_same_input_as_the_others(quick, tmp_path):
    def erase(record):
        record["signal"] *= 0
        return record["signal"][0]

    name = "<b>same</b> | $x^$"
    results = quick("reconstruction", {"erase": erase, name: lambda each: each}, output=tmp_path)
    assert (
        not results["training"] and json.loads((tmp_path / "results.json").read_text()) == results
    )
    for table in results["tables"]:
        rows = table["rows"]
        assert rows[name] == rows["Input"] and rows["erase"]["SNR, dB"] == [0, 0, 0]
        assert rows["Input"]["SNR, dB"][0] == pytest.approx(0.96, abs=1.5)
        assert rows["Shipped denoiser"]["SNR, dB"][0] > rows["Butterworth"]["SNR, dB"][0] > 8
    assert "<b>" not in (tmp_path / "table.md").read_text()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda record: record["signal"][:, 1:], "returned .1, 511."),
        (lambda record: record["signal"] * np.nan, "NaN"),
        (lambda record: None, "returned"),
        ("classifier", "cannot score classifier"),
        (3, "is no checkpoint"),
    ],
)
def test_a_model_that_cannot_be_scored_is_named(quick, model, cause):
    with pytest.raises(ValueError, match=cause):
        quick("qt-benchmark", model)


def test_only_the_same_request_replaces_results(quick, tmp_path):
    for _ in range(2):
        quick("qt-benchmark", "butterworth", output=tmp_path)
    before = (tmp_path / "results.json").read_text()
    with pytest.raises(FileExistsError, match="choose a new folder"):
        quick("qt-benchmark", "wavelet", output=tmp_path)
    assert (tmp_path / "results.json").read_text() == before


def test_the_qt_protocol_has_the_published_beats_and_filter_figures(real_data):
    clean = qt.framed(beat for each in qt.load_beats(real_data, "test").values() for beat in each)
    assert clean.shape == (13_316, 512)
    noisy = [qt.noisy_beats(clean, qt.load_wander(real_data, "test", i), i) for i in (0, 1)]
    found = distances(np.tile(clean, (2, 1)), high_pass(np.concatenate(noisy), qt.RATE))
    published = {"SSD": 35.728, "MAD": 0.595, "PRD": 61.2, "cosine": 0.735}
    assert {name: found[name].mean() for name in published} == pytest.approx(published, rel=0.03)


def chains(experiment, budget, folder):
    """For each set of methods that are compared, the recipes of each trained one."""
    recipe = load_experiment(experiment, budget)
    runs = Runs.of(folder, None, budget, recipe.get("parts", {}))
    for whole in recipe["comparisons"].values():
        for point in (merged(whole, each) for each in whole.get("points", {0: {}}).values()):
            data = "channel-0" if experiment == "qt-benchmark" else point.get("parts", "")
            for key, parts in (("methods", data), ("classifiers", "")):
                yield {
                    name: [each for each, _ in runs.recipes([f"{parts} {run}" for run in chain])]
                    for name, chain in point.get(key, {}).items()
                    if isinstance(chain, list)
                }


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_budget_has_valid_recipes(experiment, budget, tmp_path):
    assert any(list(chains(experiment, budget, tmp_path)))


@pytest.mark.parametrize("experiment", ["reconstruction", "ablation", "length", "data-size"])
def test_compared_models_see_equal_amounts_of_signal(experiment, tmp_path):
    def seconds(recipe):
        training = recipe.stages[0].training
        return training["max_steps"] * training["per_device_train_batch_size"] * recipe.data.seconds

    for compared in filter(None, chains(experiment, "short", tmp_path)):
        compared.pop("MECG-E", None)  # which gets equal time
        assert len({sum(map(seconds, chain)) for chain in compared.values()}) == 1
