"""Steps through Trainer, on the shipped models' own recipes and on a baseline's."""

import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import row, table
from transformers import PrinterCallback, TrainerCallback

from ecg_mamba.evaluation.runs import Runs
from ecg_mamba.training.recipe import Recipe
from ecg_mamba.training.run import TASKS, stage_trainer

CARDS = Path(__file__).parents[2] / "model_cards"
WARM_UP, STEPS = 10, 40


class Clock(TrainerCallback):
    """Trainer fetches a batch between the end of one step and the start of the next."""

    def __init__(self):
        self.marks = []

    def on_step_begin(self, *_, **__):
        self.marks.append(time.perf_counter())

    on_step_end = on_step_begin


def recipes():
    for name in ("denoiser", "dr-net-mamba", "encoder", "classifier"):
        yield f"`{name}`", Recipe.load(CARDS / name / "recipe.yaml")
    runs = Runs.of(Path(), None, "short", {})
    for name, parts in (("UNet", "ptb-xl unet"), ("ResNet1D-Wang", "resnet")):
        yield name, runs.recipes([parts])[0][0]


def run(options):
    table("Training", "Recipe", "A step, ms", "Waiting for data")
    quiet = {"eval_strategy": "no", "save_strategy": "no", "load_best_model_at_end": False}
    for name, recipe in recipes():
        stage = recipe.stages[0]
        stage.training |= quiet | {"max_steps": WARM_UP + STEPS, "disable_tqdm": True}
        stage.patience = None
        with tempfile.TemporaryDirectory() as folder:
            task = TASKS[recipe.task](recipe, options.data_dir)
            trainer = stage_trainer(task, 1, None, Path(folder))
            trainer.remove_callback(PrinterCallback)
            trainer.add_callback(clock := Clock())
            trainer.train()
        spans = np.diff(clock.marks[2 * WARM_UP - 1 :])
        row(name, 1000 * spans.sum() / STEPS, f"{spans[::2].sum() / spans.sum():.0%}")
