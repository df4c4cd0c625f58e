"""Runs an experiment's recipe, from training to the report."""

import contextlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import __version__
from . import EXPERIMENTS, report, score_denoising, score_downstream, score_probe, score_qt
from .methods import CLASSIFICATION, DENOISING, Bench, Method
from .runs import BUDGETS, Runs, load_experiment

SCORERS = {  # each with the tasks whose models it scores
    "denoising": (score_denoising.score, {DENOISING}),
    "qt": (score_qt.score, {DENOISING}),
    "downstream": (score_downstream.score, {DENOISING, CLASSIFICATION}),
    "probe": (score_probe.score, {CLASSIFICATION}),
}
SMOKE_TEST = "These figures are only a smoke test: a few records, and barely any training."
Place = str | os.PathLike[str]


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    named: dict[str, Any] = {}
    for model in models if isinstance(models, list | tuple) else [models]:
        name = getattr(model, "__name__", type(model).__name__)
        if isinstance(model, str | os.PathLike):  # without the rest of a private path
            parts = Path(model).resolve().parts
            name = parts[-2] if parts[-1] == "model" else parts[-1]
        named[name if name not in named else f"{name}, {len(named) + 1}"] = model
    return named


def _check_free(folder: Path, request: dict[str, Any]) -> None:
    """Only the results of the same request may be replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    if taken := [name for name in report.FILES if (folder / name).exists()]:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            if request.items() <= json.loads((folder / report.FILES[0]).read_bytes()).items():
                return
        raise FileExistsError(f"{folder / taken[0]} is not from this request: choose a new folder.")


def evaluate(
    experiment: str,
    models: Any = (),
    *,
    data_dir: Place | None = None,
    output: Place | None = None,
    budget: str = "short",
    split: str = "test",
    train: bool | None = None,
    runs: Place | None = None,
    device: Any = None,
) -> dict[str, Any]:
    """Run an experiment, and return what its `results.json` holds.

    Args:
        models: one, a list, or several by name. Each is a shipped name, a folder, a Hub id, a
            model, a pipeline, or a function from a noisy record to a clean record or signal.
        output: a folder for `results.json`, `table.md` and `plot.png`.
        budget: "quick", "short", or the papers' "full".
        train: whether to train the recipe's own models. By default, only without `models`.
        runs: where those are kept for later experiments, by default `runs/experiments`.
    """
    for kind, value, choices in (
        ("experiment", experiment, EXPERIMENTS),
        ("budget", budget, BUDGETS),
        ("split", split, ("validation", "test")),
    ):
        if value not in choices:
            raise ValueError(f"Unknown {kind} {value!r}: choose from {', '.join(choices)}.")
    recipe = load_experiment(experiment, budget)
    score, tasks = SCORERS[recipe["scorer"]]
    data, folder, kept = (
        Path(each).expanduser() if each else None for each in (data_dir, output, runs)
    )
    if data and not data.is_dir():
        raise FileNotFoundError(f"There is no folder {data}.")
    given = [Method.of(name, model, device) for name, model in _named(models).items()]
    for method in given:
        if method.task not in tasks:
            raise ValueError(f"{experiment} cannot score {method.name}, which does {method.task}.")
    results: dict[str, Any] = {"experiment": experiment, "budget": budget, "split": split}
    results |= {
        "models": [each.name for each in given],
        "train": not given if train is None else train,
    }
    if folder:
        _check_free(folder, results)
    with tempfile.TemporaryDirectory() as scratch:
        default = Path(scratch if budget == "quick" else "runs/experiments")
        store = Runs.of(kept or default, data, budget, recipe.get("parts", {}))
        bench = Bench(store, split, device, given, results["train"])
        tables = [
            table.to_json()
            for title, comparison in recipe["comparisons"].items()
            for table in score(bench, title, comparison)
        ]
    results |= {"warning": SMOKE_TEST} if budget == "quick" else {}
    results |= {"version": __version__, "about": recipe["about"], "training": bench.training}
    results["tables"] = tables
    if folder:
        report.write(results, folder)
    return results
