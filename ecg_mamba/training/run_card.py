"""The card of a model that a recipe has trained."""

import dataclasses
from typing import Any

import yaml
from huggingface_hub import EvalResult

from modeling_ecg_mamba.card import LIMITS, new_card, parent_facts, plain
from modeling_ecg_mamba.credits import DATABASES

from ..loading import PHYSIONET_NAMES
from .recipe import Recipe

# Other text, such as a path, a token or a run's name, could be private.
PUBLIC_TEXT = {"task", "dataset", "model_type", "objective", "optimizer", "lr_scheduler_type"}
PUBLIC_TEXT |= {"noise_source", "noise_level", "leads", "scale", "auxiliary_labels"}
PUBLIC_TEXT |= {"first_layout", "second_layout", "layout", "architecture", "window_pooling"}


def _public(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        kept = {
            name: _public(each, name)
            for name, each in value.items()
            if key not in ("labels", "boost")
        }
        return {name: each for name, each in kept.items() if each not in (None, {}, [])}
    if isinstance(value, list):
        return [each for each in (_public(each, key) for each in value) if each is not None]
    if isinstance(value, str):
        return value if key in PUBLIC_TEXT else None
    return value if isinstance(value, int | float) else None


def trained_on(recipe: Recipe, parent_card: str | None) -> list[str]:
    names = [*parent_facts(parent_card)[1]]
    for source in recipe.sources:
        names += [PHYSIONET_NAMES.get(source.dataset, source.dataset)]
        names += ["qt"] if source.options.get("excerpts") else []
    noise = getattr(recipe.data, "noise_source", None)
    if noise == "nstdb" or noise is None and recipe.data.noise_level:
        names.append("nstdb")
    return list(dict.fromkeys(names))


def eval_results(
    task: str, dataset: str, split: str, figures: dict[str, float]
) -> list[EvalResult]:
    title = DATABASES[dataset].title if dataset in DATABASES else dataset
    return [
        EvalResult(
            task,
            dataset,
            title,
            name.split()[0].lower(),
            value,
            metric_name=name,
            dataset_split=split,
        )
        for name, value in figures.items()
    ]


def run_card(model: Any, recipe: Recipe, figures: dict[str, float], parent_card: str | None) -> str:
    """`figures` are measured on the validation split."""
    figures = {name: round(value, 4) for name, value in figures.items() if value == value}
    parent = parent_facts(parent_card)[0] or "another checkpoint"
    dataset = " and ".join(dict.fromkeys(source.dataset for source in recipe.sources))
    origin = f"It started from {plain(parent)}, whose figures do not apply. " * bool(
        recipe.start_from
    )
    rows = [f"| {plain(name)} | {value} |" for name, value in figures.items()]
    settings = yaml.safe_dump(
        _public(dataclasses.asdict(recipe)), sort_keys=False, default_flow_style=None
    )
    body = [
        "## Results",
        f"On the validation split of the {plain(dataset)} dataset, which also guided training. No\n"
        "test split was scored.",
        "\n".join(["| Measure | Value |", "|---|--:|", *rows]),
        LIMITS,
        "## Training",
        f"{origin}The recipe, without its paths and names:",
        f"```yaml\n{settings.replace('`', '')}```",
    ]
    name = recipe.push_to_hub.split("/")[-1] if recipe.push_to_hub else f"ecg-{recipe.task}"
    results = eval_results(model.task, dataset, "validation", figures)
    return new_card(model, name, "\n\n".join(body), trained_on(recipe, parent_card), results)
