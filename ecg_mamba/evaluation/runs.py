"""The training runs that experiments need. Each is a recipe, merged from named parts."""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from ..training.recipe import Recipe
from ..training.run import train

RECIPES = Path(__file__).parent / "recipes"
BUDGETS = ("quick", "short", "full")


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`base` with the values of `over`, at any depth. None removes a field."""
    result = dict(base)
    for name, value in over.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(base.get(name, {}), value) if isinstance(value, dict) else value
    return result


def load_experiment(name: str, budget: str) -> dict[str, Any]:
    """An experiment's recipe, with `each` and the budget's fields merged into its comparisons."""
    recipe = yaml.safe_load((RECIPES / f"{name}.yaml").read_bytes())
    changes = recipe.get(budget, {})
    comparisons = {
        title: functools.reduce(merged, [own, changes.get("each", {})], recipe.get("each", {}))
        for title, own in recipe["comparisons"].items()
    }
    return recipe | {"comparisons": merged(comparisons, changes.get("comparisons", {}))}


@dataclass
class Runs:
    """A folder of runs. A run's name holds a digest of its recipe, so experiments share it."""

    folder: Path
    data_dir: Path | None
    budget: str
    parts: dict[str, Any]

    @classmethod
    def of(cls, folder: Path, data_dir: Path | None, budget: str, own: dict[str, Any]) -> "Runs":
        shared = yaml.safe_load((RECIPES / "parts.yaml").read_bytes())
        return cls(folder, data_dir, budget, shared | own)

    def fields(self, names: str) -> dict[str, Any]:
        """The named parts, merged in order, each after those that it is `like`."""
        if unknown := set(names.split()) - self.parts.keys():
            raise ValueError(f"There is no part {', '.join(sorted(unknown))}.")
        found: dict[str, Any] = {}
        for name in names.split():
            own = dict(self.parts[name])
            found = merged(found, self.fields(own.pop("like", "")))
            common = {key: value for key, value in own.items() if key not in BUDGETS}
            found = functools.reduce(merged, [common, own.get(self.budget, {})], found)
        return found

    def recipes(self, chain: Sequence[str]) -> list[tuple[Recipe, Path]]:
        """Runs that each start from the one before, and their folders."""
        found: list[tuple[Recipe, Path]] = []
        history = []
        for position, names in enumerate(chain):
            history.append(fields := self.fields(names))
            digest = hashlib.sha256(json.dumps(history, sort_keys=True).encode()).hexdigest()
            fields = {"seed": position} | fields  # or a later run would see the same examples
            fields["stages"] = [fields.pop("stage")] if "stage" in fields else []
            if found:
                fields["start_from"] = str(found[-1][1].resolve() / "model")
            found.append((Recipe(**fields), self.folder / "-".join([*names.split(), digest[:8]])))
        return found

    def model(self, chain: Sequence[str]) -> tuple[Path, dict[str, float]]:
        """The model at a chain's end, trained if need be, and what all its training took."""
        cost = {"steps": 0, "minutes": 0.0}
        self.folder.mkdir(parents=True, exist_ok=True)
        for recipe, folder in self.recipes(chain):
            with FileLock(f"{folder}.lock"):  # another experiment may be training it now
                if not (folder / "model" / "README.md").exists():  # which is saved last
                    train(recipe, folder, self.data_dir)
            for state in folder.rglob("train_results.json"):
                steps = json.loads(state.with_name("trainer_state.json").read_text())["global_step"]
                cost["steps"] += steps
                cost["minutes"] += json.loads(state.read_text())["train_runtime"] / 60
        return folder / "model", cost | {"minutes": round(cost["minutes"], 1)}
