import datasets
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import roc_auc_score
from transformers import AutoModel

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from ecg_mamba.metrics import auroc
from ecg_mamba.training import task
from ecg_mamba.training.beat_codes import BEAT, describe
from ecg_mamba.training.crops import Crops, Inputs
from ecg_mamba.training.recipe import EncoderAugmentation, Recipe
from ecg_mamba.training.run import train
from ecg_mamba.training.trainer import ECGTrainer
from modeling_ecg_mamba.leads import STANDARD_LEADS

MODEL = {"model_type": "ecg_encoder", "sampling_rate": 100, "hidden_size": 16, "residual": True}
MODEL |= {"num_hidden_layers": 1, "d_state": 4, "output_size": 24, "mark_missing": True}
LABELS = {"labels": {"inverted": ["findings/inverted"]}}


def rows(count, seed):
    """Twelve-lead records, of which every third is upside down."""
    found = []
    for i in range(count):
        lead = synthetic_record([seed, i], 5)["signal"][:, ::4]
        gains = np.random.default_rng([seed, i]).uniform(0.5, 1.5, (12, 1)) * (1 if i % 3 else -1)
        record = {"signal": gains * lead, "sampling_rate": 100.0, "leads": STANDARD_LEADS}
        found.append(record | {"patient_id": str(i // 2), "findings": [0] if i % 3 else [1]})
    findings = datasets.List(datasets.ClassLabel(names=["upright", "inverted"]))
    dataset = datasets.Dataset.from_list(found).cast_column("findings", findings)
    return dataset.with_format("numpy", columns=["signal"], output_all_columns=True)


@pytest.fixture(scope="module")
def splits():
    return {"train": rows(48, 0), "validation": rows(18, 1), "test": rows(12, 2)}


@pytest.fixture
def run(splits, tmp_path, monkeypatch):
    monkeypatch.setattr(task, "load_from", lambda folder, name, split, options: splits[split])

    def run(name, data=None, steps=30, more=(), **fields):
        training = {"max_steps": steps, "per_device_train_batch_size": 8, "learning_rate": 0.01}
        stage = {"model": {} if "start_from" in fields else MODEL, "training": training}
        data = {"dataset": "synthetic", "seconds": [2, 3]} | (data or {})
        recipe = Recipe(data, [] if name == "probe" else [stage, *more], name, **fields)
        return train(recipe, tmp_path / name)

    return run


def check_it_separates(folder, test):
    results = ecg_mamba.pipeline("ecg-classification", folder)(test)
    for (result,), findings in zip(results, test["findings"], strict=True):
        assert result["label"] == "inverted" and (result["score"] > 0.5) == (findings == [1])


@pytest.mark.parametrize("objective", ["masked-signal", "beat-codes"])
def test_pretraining_gives_an_encoder_that_a_probe_leaves_as_it_is(run, splits, objective):
    folder = run(objective, steps=4)
    assert ecg_mamba.pipeline("ecg-feature-extraction", folder)(splits["test"][0]).shape == (24,)
    probe = run("probe", LABELS, start_from=str(folder))
    weights = AutoModel.from_pretrained(probe).state_dict()
    torch.testing.assert_close(weights, load_file(folder / "model.safetensors"), rtol=0, atol=0)
    assert roc_auc_score(
        [each == [1] for each in splits["test"]["findings"]],
        [
            each[0]["score"]
            for each in ecg_mamba.pipeline("ecg-classification", probe)(splits["test"])
        ],
    ) == pytest.approx(1)


def test_fine_tuning_learns_and_drops_its_auxiliary_labels(run, splits):
    data = LABELS | {"auxiliary_labels": ["findings"], "augmentation": {"lead_subset": 0.3}}
    more = [{"training": {"max_steps": 5}, "distillation": 0.5}]
    check_it_separates(run("classification", data | {"share": 0.5}, more=more), splits["test"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [({}, "needs data.labels"), ({"labels": {"x": ["findings/odd"]}}, "no class findings/odd")],
)
def test_a_mistake_in_the_labels_is_named(run, data, cause):
    with pytest.raises(ValueError, match=cause):
        run("classification", data)


def test_crops_are_repeatable_and_take_each_record_once_a_pass(splits):
    shares, seconds = EncoderAugmentation(*[0.5] * 6), np.repeat([2, 3], 48)
    crops = Crops(Inputs(splits["train"]), np.arange(48), shares, seconds, [0])
    found = list(crops)
    np.testing.assert_array_equal(crops[7]["signal"], found[7]["signal"])
    assert sorted(row["labels"] for row in found[48:]) == list(range(48))
    assert [row["signal"].shape[1] for row in found] == list(100 * seconds)
    assert {len(row["leads"]) for row in found} >= {1, 2, 12}


def test_a_records_description_is_its_beat_whatever_the_offset_and_timing(splits):
    record = splits["train"][1]
    beat = describe(record)[: 12 * len(BEAT)].reshape(12, -1)
    assert set(BEAT[beat.argmax(1)]) <= {-1, 0, 1}
    moved = describe(record | {"signal": record["signal"][:, 37:] + 3})
    assert np.corrcoef(moved[: beat.size], beat.ravel())[0, 1] > 0.98


def test_auroc_is_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    labels, scores = rng.random((200, 4)) < 0.3, rng.integers(10, size=(200, 4))
    np.testing.assert_allclose(auroc(labels, scores), roc_auc_score(labels, scores, average=None))


def test_a_dead_lead_does_not_stop_training(splits):
    dead = (
        splits["train"].take(8).map(lambda row: {"signal": row["signal"] * ([[1e-3]] + [[1]] * 11)})
    )
    crops = Crops(Inputs(dead), None, EncoderAugmentation(lead_subset=1), np.full(16, 2), [0])
    assert len(ecg_mamba.EncoderFeatureExtractor(100)(list(crops))["input_values"]) == 16


def test_interrupted_pretraining_resumes_to_the_same_weights(splits, tmp_path, monkeypatch):
    monkeypatch.setattr(task, "load_from", lambda folder, name, split, options: splits[split])
    training = {"max_steps": 6, "per_device_train_batch_size": 2, "eval_steps": 2}
    data = {"dataset": "synthetic", "seconds": [2, 3], "augmentation": {"noise": 0.5}}
    recipe = Recipe(data, [{"model": MODEL, "training": training}], "masked-signal")
    expected, original = train(recipe, tmp_path / "whole"), ECGTrainer.training_step

    def fail_at_step_3(trainer, *arguments):
        if trainer.state.global_step == 3:
            raise KeyboardInterrupt
        return original(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ECGTrainer, "training_step", fail_at_step_3)
        train(recipe, tmp_path / "cut")
    found = train(recipe, tmp_path / "cut")
    torch.testing.assert_close(
        *(load_file(each / "model.safetensors") for each in (found, expected))
    )


def test_a_stage_without_distillation_gets_the_true_labels_again(run, monkeypatch):
    soft, original = [], ECGTrainer.train

    def noted(trainer, *arguments):
        soft.append(not np.isin(trainer.train_dataset.targets, [0, 1]).all())
        return original(trainer, *arguments)

    monkeypatch.setattr(ECGTrainer, "train", noted)
    stage = {"training": {"max_steps": 1}}
    run("classification", LABELS, steps=1, more=[stage | {"distillation": 0.5}, stage])
    assert soft == [False, True, False]
