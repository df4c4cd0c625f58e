"""The form of every experiment's results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..metrics import interval

Cells = dict[str, dict[str, np.ndarray]]  # by row and column: a value for each resample


@dataclass
class Table:
    title: str
    cells: Cells
    digits: int
    note: str = ""
    plot: str | None = None  # a column to draw for each row, or else the name of the columns' axis
    shown: int | None = None  # how many rows the Markdown table has

    def to_json(self) -> dict[str, Any]:
        """Each cell as [value, low, high], with None for what does not exist."""
        rows = {
            row: {
                column: [
                    round(each, self.digits) + 0.0 if np.isfinite(each) else None
                    for each in interval(values)
                ]
                for column, values in cells.items()
            }
            for row, cells in self.cells.items()
        }
        fields = {"title": self.title, "note": self.note, "digits": self.digits}
        fields |= {"plot": self.plot, "shown": self.shown}
        return {name: each for name, each in fields.items() if each} | {"rows": rows}


def transposed(cells: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for row, own in cells.items():
        for column, value in own.items():
            found.setdefault(column, {})[row] = value
    return found


def over_row(cells: Cells, reference: str) -> Cells:
    """The other rows less that one. All share their resamples, so the differences are paired."""
    return {
        row: {column: values - cells[reference][column] for column, values in own.items()}
        for row, own in cells.items()
        if row != reference
    }


def sweep(title: str, cells: Cells, digits: int, note: str, recipe: Any) -> Iterator[Table]:
    """A measure of each method along a recipe's `axis`, and its gain over the `reference`."""
    yield Table(title, cells, digits, note, recipe["axis"])
    if (reference := recipe.get("reference")) in cells and len(cells) > 1:
        yield Table(f"{title}, over {reference}", over_row(cells, reference), digits)


def size(rows: str, patients: Any) -> str:
    return f"{len(patients):,} {rows} of {len(set(patients)):,} patients."
