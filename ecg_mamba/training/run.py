"""Runs a recipe's stages in turn, and picks up where an interrupted run stopped."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoConfig, AutoModel, EarlyStoppingCallback, TrainingArguments, set_seed

from modeling_ecg_mamba import DenoisingFeatureExtractor, DRNetConfig, DRNetModel

from ..collator import ECGCollator
from ..loading import load_dataset
from ..noise import Noise
from .examples import DenoisingExamples
from .recipe import Augmentation, Recipe, Stage
from .soap import SOAP
from .trainer import ECGTrainer, precision_arguments, snr_metric

DEFAULT_ARGUMENTS: dict[str, Any] = {
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 32,
    "eval_strategy": "steps",
    "eval_steps": 500,
    "logging_steps": 100,
    "save_total_limit": 2,
    "load_best_model_at_end": True,
    "metric_for_best_model": "snr",
    "restore_callback_states_from_checkpoint": True,
    "remove_unused_columns": False,
    "ddp_find_unused_parameters": False,
    "report_to": "none",
}


def _examples(recipe: Recipe, data_dir: Path | None, split: str) -> DenoisingExamples:
    data = recipe.data
    if data_dir is None and (data.dataset, data.noise_source) != ("synthetic", "synthetic"):
        raise ValueError("This recipe needs --data-dir, a folder that holds its databases.")
    location = {} if data.dataset == "synthetic" else {"data_dir": data_dir}
    records = load_dataset(data.dataset, split, **location, **data.options)
    records = records.select_columns(["signal", "sampling_rate", "leads"])
    from_nstdb = data_dir is not None and data.noise_source == "nstdb"
    noise = Noise.from_nstdb(str(data_dir), split) if from_nstdb else Noise.synthetic(split)
    if split == "train":
        return DenoisingExamples(records, noise, data, data.validation_examples, [1, recipe.seed])
    plain = dataclasses.replace(data, augmentation=Augmentation())
    return DenoisingExamples(records, noise, plain, data.validation_examples, [0])


def _feature_extractor(recipe: Recipe, examples: DenoisingExamples) -> DenoisingFeatureExtractor:
    options = dict(recipe.feature_extractor)
    if options.get("scale") == "iqr":
        clean = np.concatenate([examples[i]["labels"][0] for i in range(len(examples))])
        options["scale"] = float(np.subtract(*np.percentile(clean, [75, 25])))
    return DenoisingFeatureExtractor(**options)


def _check_fields(stage: Stage) -> None:
    config = AutoConfig.for_model(stage.model["model_type"])
    known = {each.name for each in dataclasses.fields(config)} | {"model_type"}
    if unknown := stage.model.keys() - known:  # transformers would accept a misspelt one
        raise ValueError(f"{config.model_type} has no field {', '.join(sorted(unknown))}.")
    if unknown := stage.training.keys() - {
        each.name for each in dataclasses.fields(TrainingArguments)
    }:
        raise ValueError(f"TrainingArguments has no field {', '.join(sorted(unknown))}.")


def _model(stage: Stage, previous: Any) -> Any:
    fields = dict(stage.model)
    model_type = fields.pop("model_type")
    if model_type != DRNetConfig.model_type:
        return AutoModel.from_config(AutoConfig.for_model(model_type, **fields))
    return DRNetModel.from_first_stage(previous, **fields)


def _arguments(stage: Stage, folder: Path, seed: int) -> TrainingArguments:
    options = DEFAULT_ARGUMENTS | precision_arguments() | stage.training
    options.setdefault("seed", seed)
    options.setdefault("save_steps", options["eval_steps"])
    return TrainingArguments(output_dir=str(folder), **options)


def _last_whole_checkpoint(folder: Path) -> str | None:
    # Trainer writes its state last, so a checkpoint without it was cut short.
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def _claim(output: Path, recipe: Recipe, main_process: bool) -> None:
    """Refuse a folder that holds anything but a run of this recipe."""
    note, text = output / "recipe.json", json.dumps(dataclasses.asdict(recipe), indent=2)
    if note.exists() and json.loads(note.read_text()) != json.loads(text):
        raise ValueError(f"{output} holds a run of another recipe: choose a new folder.")
    if not note.exists() and main_process:
        if output.exists() and any(output.iterdir()):
            raise ValueError(f"{output} is not empty: choose a new folder.")
        output.mkdir(parents=True, exist_ok=True)
        note.write_text(text)


def train(recipe_path: str | Path, output: str | Path, data_dir: str | Path | None = None) -> Path:
    """Run or resume a recipe, and return the folder of the trained model."""
    recipe, output = Recipe.load(recipe_path), Path(output)
    for stage in recipe.stages:
        _check_fields(stage)
    if recipe.stages[0].model["model_type"] == DRNetConfig.model_type:
        raise ValueError("A DR-net stage must follow the stage that trains its first stage.")
    process = _arguments(recipe.stages[0], output, recipe.seed)
    with process.main_process_first():
        root = None if data_dir is None else Path(data_dir)
        examples, validation = (_examples(recipe, root, split) for split in ("train", "validation"))
        _claim(output, recipe, process.should_save)
    extractor = _feature_extractor(recipe, examples)
    model = None
    for number, stage in enumerate(recipe.stages, 1):
        folder = output / f"stage-{number}"
        if (folder / "train_results.json").exists():
            model = AutoModel.from_pretrained(folder)
            continue
        set_seed(recipe.seed + number)
        model, arguments = _model(stage, model), _arguments(stage, folder, recipe.seed)
        per_step = arguments.train_batch_size * arguments.gradient_accumulation_steps
        examples.count = arguments.max_steps * per_step * arguments.world_size
        examples.seed = [number, recipe.seed]
        trainer = ECGTrainer(
            model,
            arguments,
            ECGCollator(extractor),
            train_dataset=examples,
            eval_dataset=validation,
            processing_class=extractor,
            compute_metrics=snr_metric,
            callbacks=[EarlyStoppingCallback(stage.patience)] if stage.patience else None,
            optimizer_cls_and_kwargs=(
                (SOAP, {"lr": arguments.learning_rate}) if stage.optimizer == "soap" else None
            ),
        )
        result = trainer.train(_last_whole_checkpoint(folder))
        trainer.save_model()
        trainer.save_state()
        trainer.save_metrics("train", result.metrics, combined=False)  # last: it marks the end
        trainer.accelerator.wait_for_everyone()
        model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    assert model is not None
    if process.should_save:
        model.save_pretrained(output / "model")
        extractor.save_pretrained(output / "model")
    return output / "model"
