import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from datasets import Dataset
from safetensors.torch import load_file
from transformers import AutoModel, Trainer, TrainingArguments

import ecg_mamba
from ecg_mamba.metrics import snr
from ecg_mamba.noise import Noise
from ecg_mamba.training.denoising import Denoising
from ecg_mamba.training.denoising_examples import DenoisingExamples
from ecg_mamba.training.recipe import Augmentation, Data, Recipe
from ecg_mamba.training.run import train
from ecg_mamba.training.soap import SOAP
from ecg_mamba.training.trainer import ECGTrainer


def write_recipe(folder, first_stage=None, **fields):
    training = {"max_steps": 8, "per_device_train_batch_size": 4, "eval_steps": 2, "bf16": False}
    stage = {"optimizer": "soap", "training": training | {"learning_rate": 0.003}}
    models = [
        {"model_type": "ecg_unet_mamba", "d_state": 4},
        {"model_type": "ecg_dr_net", "width": 8},
    ]
    data = {
        "dataset": "synthetic",
        "options": {"records": 4, "seconds": 4},
        "seconds": 2,
        "noise_source": "synthetic",
        "validation_examples": 8,
    }
    stages = [stage | {"model": models[0]} | (first_stage or {}), stage | {"model": models[1]}]
    path = folder / "recipe.yaml"
    path.write_text(yaml.safe_dump({"data": data, "stages": stages} | fields))
    return path


def test_accelerate_launch_trains_both_stages_into_a_usable_model(repository, noisy, tmp_path):
    recipe = write_recipe(tmp_path, feature_extractor={"scale": "iqr"})
    launch = [sys.executable, "-m", "accelerate.commands.launch", repository / "train.py"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([*launch, recipe, "-o", tmp_path / "run"], check=True, env=environment)
    denoiser = ecg_mamba.pipeline("ecg-denoising", tmp_path / "run/model")
    assert np.isfinite(denoiser(noisy)["signal"]).all()
    assert 0.02 < denoiser.feature_extractor.scale < 1
    first = load_file(tmp_path / "run/stage-1/model.safetensors")
    torch.testing.assert_close(denoiser.model.stage1.cpu().state_dict(), first, rtol=0, atol=0)


def test_a_short_run_learns_to_denoise(clean, noisy, tmp_path):
    training = {"max_steps": 120, "per_device_train_batch_size": 4, "learning_rate": 0.005}
    stage = {"model": {"model_type": "ecg_unet"}, "optimizer": "soap", "training": training}
    folder = train(write_recipe(tmp_path, stages=[stage]), tmp_path / "run")
    assert snr(clean["signal"], ecg_mamba.pipeline("ecg-denoising", folder)(noisy)["signal"]) > 7


def test_batch_norm_statistics_come_from_the_final_weights(tmp_path):
    training = {"max_steps": 2, "per_device_train_batch_size": 4, "bf16": False}
    stage = {"model": {"model_type": "ecg_unet"}, "training": training}
    recipe = Recipe.load(write_recipe(tmp_path, stages=[stage]))
    model = AutoModel.from_pretrained(train(recipe, tmp_path / "run"))
    task, seen = Denoising(recipe, None), []
    norm = next(each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d))
    norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].mean((0, 2, 3))))
    model(**task.collator()(list(task.examples(2, 4, [1, 0]))))
    torch.testing.assert_close(norm.running_mean, seen[0])


def test_a_loading_worker_changes_no_weight(tmp_path):
    weights = []
    for workers in (0, 1):
        recipe = Recipe.load(write_recipe(tmp_path))
        del recipe.stages[1:]
        recipe.stages[0].training |= {"max_steps": 4, "dataloader_num_workers": workers}
        weights.append(load_file(train(recipe, tmp_path / str(workers)) / "model.safetensors"))
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize("fatal_step", [5, 14])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, fatal_step):
    recipe, steps, original = write_recipe(tmp_path), [], ECGTrainer.training_step
    expected = load_file(train(recipe, tmp_path / "whole") / "model.safetensors")

    def counted(*arguments):
        steps.append(None)
        if len(steps) == fatal_step:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(ECGTrainer, "training_step", counted)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "cut")
    (tmp_path / "cut/stage-1/checkpoint-7").mkdir()  # as if killed while saving
    found = load_file(train(recipe, tmp_path / "cut") / "model.safetensors")
    assert len(steps) <= 16 + 2
    torch.testing.assert_close(found, expected)


def test_a_stage_that_stops_gaining_stops_early(tmp_path):
    training = {"max_steps": 50, "per_device_train_batch_size": 2, "eval_steps": 1}
    recipe = yaml.safe_load(write_recipe(tmp_path).read_text())
    recipe["stages"][1] |= {"patience": 2, "training": training | {"learning_rate": 0.0}}
    train(write_recipe(tmp_path, **recipe), tmp_path / "run")
    assert json.loads((tmp_path / "run/stage-2/trainer_state.json").read_text())["global_step"] == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": {"model_type": "ecg_unet", "chanels": [1]}}, "no field chanels"),
        ({"model": {"model_type": "ecg_dr_net"}}, "must follow"),
        ({"training": {"max_steps": 1, "learning_rat": 1}}, "no field learning_rat"),
        ({"optimiser": "adam"}, "optimiser"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        train(write_recipe(tmp_path, change), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_folder_with_other_contents_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not empty"):
        train(write_recipe(tmp_path), tmp_path)
    (tmp_path / "recipe.json").write_text("{}")
    with pytest.raises(ValueError, match="another recipe"):
        train(write_recipe(tmp_path), tmp_path)


def test_the_committed_recipes_are_valid(repository):
    paths = [*repository.glob("recipes/*.yaml"), *repository.glob("model_cards/*/recipe.yaml")]
    assert len(paths) >= 3 and all(Recipe.load(path).sources[0].dataset for path in paths)


def test_examples_are_fresh_repeatable_and_aligned_with_their_targets(clean):
    data = Data("synthetic", seconds=8, augmentation=Augmentation(*[0.5] * 5))
    examples = DenoisingExamples([clean], Noise.synthetic("train"), data, 60, [0])
    rows = list(examples)
    np.testing.assert_array_equal(examples[7]["signal"], rows[7]["signal"])
    assert len({row["signal"].tobytes() for row in rows}) == 60
    batch = ecg_mamba.ECGCollator(ecg_mamba.DenoisingFeatureExtractor())(rows)
    assert batch["input_values"].shape == batch["labels"].shape == (60, 2880)
    assert batch["input_values"].isfinite().all() and batch["labels"].isnan().any()
    labels = batch["labels"].nan_to_num()
    slopes = (batch["input_values"] * labels).sum(1) / labels.square().sum(1)
    assert slopes.median() == pytest.approx(1, abs=0.05)


def test_soap_solves_a_badly_conditioned_problem_that_adam_does_not():
    mixing = torch.linalg.qr(torch.randn(12, 12))[0] * torch.logspace(0, -2, 12)
    inputs, truth, losses = torch.randn(200, 12) @ mixing.T, torch.randn(12, 6), []
    for optimizer_class in (SOAP, torch.optim.Adam):
        weight = torch.zeros(12, 6, requires_grad=True)
        optimizer = optimizer_class([weight], lr=0.03)
        for _ in range(300):
            optimizer.zero_grad()
            loss = (inputs @ (weight - truth)).square().mean()
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    assert losses[0] < losses[1] / 5


def test_a_stock_trainer_fine_tunes_the_shipped_model_on_mixed_rows(clean, noisy, tmp_path):
    rows = [
        {"signal": noisy["signal"][0, :size].reshape(leads, -1).tolist(), "sampling_rate": rate}
        | {"labels": clean["signal"][0, :size].reshape(leads, -1).tolist()}
        for size, leads, rate in ((700, 1, 360), (900, 2, 250))
    ]
    denoiser = ecg_mamba.pipeline("ecg-denoising", device="cpu")
    arguments = TrainingArguments(
        tmp_path, max_steps=3, remove_unused_columns=False, use_cpu=True, report_to="none"
    )
    collator, dataset = ecg_mamba.ECGCollator(denoiser.feature_extractor), Dataset.from_list(rows)
    trainer = Trainer(denoiser.model, arguments, collator, dataset, dataset)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before


@pytest.mark.parametrize("protocol", [False, True])
def test_a_guided_recipe_draws_from_several_sources_and_trains(protocol, tmp_path):
    sources = [
        {"dataset": "synthetic", "options": {"records": 4, "seconds": each}} for each in (10, 20)
    ]
    sources[1]["calmest"] = 0.5
    data = {"sources": sources, "noise_source": "synthetic", "protocol": protocol, "events": 1}
    model = {"model_type": "ecg_guided_denoiser", "widths": [8, 8, 16], "erasure_weight": 1.0}
    stage = {
        "model": model,
        "training": {"max_steps": 24, "eval_steps": 12, "learning_rate": 0.003},
    }
    recipe = Recipe(
        data | {"batch_seconds": 40, "validation_batches": 4}, [stage], "guided-denoising"
    )
    folder = train(recipe, tmp_path)
    history = json.loads((tmp_path / "stage-1/trainer_state.json").read_text())["log_history"]
    first, last = (each["eval_loss"] for each in history if "eval_loss" in each)
    assert last < first and "trained_on" in (folder / "README.md").read_text()
    record = ecg_mamba.load_dataset("synthetic", "test", records=4, seconds=10)[0]
    assert ecg_mamba.pipeline("ecg-denoising", folder)(record)["error"].min() > 0
