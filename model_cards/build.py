"""Writes a shipped model's card from its recipe.yaml, its results.json and its notes.md.

notes.md is a Jinja template over the other two. It sets `headline`, the figures for `model-index`.
"""

import argparse
import json
import shutil
from pathlib import Path

import jinja2

from ecg_mamba.publishing import load_model
from ecg_mamba.registry import CHECKPOINTS
from ecg_mamba.training.recipe import Recipe
from ecg_mamba.training.run_card import eval_results, trained_on
from modeling_ecg_mamba.card import new_card

CARDS = Path(__file__).parent


def figure(result, digits=3):
    """A value with its interval."""
    value, (low, high) = result.get("value", result.get("snr")), result["interval"]
    return f"{value:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def card(name):
    folder, model = CARDS / name, load_model(CHECKPOINTS / name)
    recipe = Recipe.load(folder / "recipe.yaml")
    templates = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters |= {"figure": figure, "fixed": lambda value, digits=3: f"{value:.{digits}f}"}
    notes = templates.from_string((folder / "notes.md").read_text("utf-8")).make_module(
        {"recipe": recipe}
        | {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    )
    results = eval_results(model.task, recipe.sources[0].dataset, "test", notes.headline)
    data = trained_on(recipe, None)
    return new_card(model, name, str(notes), data, results, shipped=True)


def ship(source, name):
    """Copy a trained model into the package, without the code that the package already has."""
    folder = CHECKPOINTS / name
    folder.mkdir(exist_ok=True)
    shutil.copyfile(source / "model.safetensors", folder / "model.safetensors")
    for file in ("config.json", "preprocessor_config.json"):
        fields = json.loads((source / file).read_text())
        fields = {key: fields[key] for key in fields.keys() - {"auto_map", "custom_pipelines"}}
        (folder / file).write_text(json.dumps(fields, indent=2, sort_keys=True) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[each.parent.name for each in CARDS.glob("*/recipe.yaml")])
    parser.add_argument("--ship", type=Path, metavar="DIR", help="instead, take this run's model")
    options = parser.parse_args()
    if options.ship:
        ship(options.ship, options.name)
        return
    text = card(options.name)
    for folder in (CARDS, CHECKPOINTS):
        (folder / options.name / "README.md").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
