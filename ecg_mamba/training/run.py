"""Runs a recipe's stages in turn, and picks up where an interrupted run stopped."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from transformers import AutoModel, EarlyStoppingCallback, TrainingArguments, set_seed

from ..registry import locate
from .classification import Classification, Probe
from .convnet import ConvNet
from .denoising import Denoising
from .guided import GuidedDenoising
from .pretraining import BeatCodes, MaskedSignal
from .qt_beats import QTBeats
from .recipe import Recipe, Stage
from .run_card import run_card
from .soap import SOAP
from .task import Task, check_fields
from .trainer import ECGTrainer, SettleNorms, loader_workers, precision_arguments

TASKS: dict[str, type[Task]] = {
    "denoising": Denoising,
    "guided-denoising": GuidedDenoising,
    "masked-signal": MaskedSignal,
    "beat-codes": BeatCodes,
    "classification": Classification,
    "probe": Probe,
    "convnet": ConvNet,
    "qt-beats": QTBeats,
}
DEFAULT_ARGUMENTS: dict[str, Any] = {
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 32,
    "eval_strategy": "steps",
    "eval_steps": 500,
    "logging_steps": 100,
    "save_total_limit": 2,
    "load_best_model_at_end": True,
    "restore_callback_states_from_checkpoint": True,
    "remove_unused_columns": False,
    "ddp_find_unused_parameters": False,
    "report_to": "none",
}


def _arguments(task: Task, stage: Stage, folder: Path) -> TrainingArguments:
    options = DEFAULT_ARGUMENTS | precision_arguments() | task.arguments | stage.training
    options.setdefault("dataloader_num_workers", loader_workers())
    options.setdefault("seed", task.recipe.seed)
    options.setdefault("save_steps", options["eval_steps"])
    return TrainingArguments(output_dir=str(folder), **options)


def _last_whole_checkpoint(folder: Path) -> str | None:
    # Trainer writes its state last, so a checkpoint without it was cut short.
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None


def _same(noted: dict[str, Any], wanted: dict[str, Any]) -> bool:
    try:
        hub: Any = {"push_to_hub": None, "private": None}  # may be added to a finished run
        return Recipe(**noted | hub) == Recipe(**wanted | hub)  # with defaults for absent fields
    except (TypeError, ValueError):
        return False


def _claim(output: Path, recipe: Recipe, main_process: bool) -> None:
    """Refuse a folder that holds anything but a run of this recipe."""
    note, text = output / "recipe.json", json.dumps(dataclasses.asdict(recipe), indent=2)
    if note.exists() and not _same(json.loads(note.read_text()), json.loads(text)):
        raise ValueError(f"{output} holds a run of another recipe: choose a new folder.")
    if not note.exists() and main_process:
        if output.exists() and any(output.iterdir()):
            raise ValueError(f"{output} is not empty: choose a new folder.")
        output.mkdir(parents=True, exist_ok=True)
        note.write_text(text)


def stage_trainer(task: Task, number: int, previous: Any, folder: Path) -> ECGTrainer:
    recipe, stage = task.recipe, task.recipe.stages[number - 1]
    set_seed(recipe.seed + number)
    model, arguments = task.model(stage, previous), _arguments(task, stage, folder)
    per_step = arguments.train_batch_size * arguments.gradient_accumulation_steps
    trainer = ECGTrainer(
        model,
        arguments,
        task.collator(),
        train_dataset=task.examples(
            arguments.max_steps, per_step * arguments.world_size, [number, recipe.seed]
        ),
        eval_dataset=task.validation,
        processing_class=task.extractor,
        compute_metrics=task.metrics(model),
        callbacks=[EarlyStoppingCallback(stage.patience)] if stage.patience else None,
        optimizer_cls_and_kwargs=(
            (SOAP, {"lr": arguments.learning_rate}) if stage.optimizer == "soap" else None
        ),
    )
    if isinstance(task, Denoising):
        trainer.add_callback(SettleNorms(trainer))
    set_seed(arguments.seed + arguments.process_index)  # or all would draw the same masks
    return trainer


def _run_stage(task: Task, number: int, previous: Any, folder: Path) -> Any:
    if (folder / "train_results.json").exists():
        return task.model_class.from_pretrained(folder)
    trainer = stage_trainer(task, number, previous, folder)
    model = trainer.model
    result = trainer.train(_last_whole_checkpoint(folder))
    trainer.save_model()
    trainer.save_state()
    trainer.save_metrics("train", result.metrics, combined=False)  # last: it marks the end
    trainer.accelerator.wait_for_everyone()
    return trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)


def _kept_figures(folder: Path, part: str) -> dict[str, float]:
    """The validation figures of the checkpoint that a run kept."""
    state = json.loads((folder / "trainer_state.json").read_text())
    step = state["best_global_step"] or state["global_step"]
    return {
        f"{name.removeprefix('eval_')} {part}".strip(): value
        for entry in state["log_history"]
        for name, value in entry.items()
        if entry["step"] == step and name in ("eval_loss", "eval_snr")
    }


def _save(task: Task, model: Any, folder: Path) -> None:
    recipe, model = task.recipe, task.finish(model)
    start = recipe.start_from and AutoModel.from_pretrained(locate(recipe.start_from))
    model.feature_extractor = task.extractor
    model.card = run_card(model, recipe, task.figures, start.card if start else None)
    model.save_pretrained(folder)
    if recipe.push_to_hub:
        model.push_to_hub(recipe.push_to_hub, private=recipe.private)


def train(
    recipe: Recipe | str | Path, output: str | Path, data_dir: str | Path | None = None
) -> Path:
    """Run or resume a recipe, and return the folder of the trained model."""
    recipe, output = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe), Path(output)
    for stage in recipe.stages:
        check_fields(TrainingArguments, stage.training)
    process = TrainingArguments(str(output), **precision_arguments())
    with process.main_process_first():
        task = TASKS[recipe.task](recipe, None if data_dir is None else Path(data_dir))
        _claim(output, recipe, process.should_save)
    model = None
    for number, stage in enumerate(recipe.stages, 1):
        models, task.figures = {}, {}
        for name, part in task.parts(stage).items():
            folder = output / f"stage-{number}" / name
            models[name] = _run_stage(part, number, model, folder)
            if process.should_save:
                task.figures |= _kept_figures(folder, name)
        model = task.combine(models)
    if process.should_save:
        _save(task, model, output / "model")
    return output / "model"
