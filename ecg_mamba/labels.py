"""Labels from a dataset's lists of classes, each named as "column/class"."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def list_classes(dataset: Any, column: str) -> list[str]:
    names = getattr(getattr(dataset.features.get(column), "feature", None), "names", None)
    if names is None:
        raise ValueError(f"The dataset has no column {column!r} that lists classes.")
    return [f"{column}/{name}" for name in names]


def label_matrix(dataset: Any, groups: Sequence[Sequence[str]]) -> np.ndarray:
    """(records, groups): 1 where a record has any class of the group."""
    present: dict[str, np.ndarray] = {}
    for column in {name.partition("/")[0] for group in groups for name in group}:
        names = list_classes(dataset, column)
        table = np.zeros((len(names), len(dataset)), bool)
        for row, classes in enumerate(dataset.select_columns(column).with_format(None)[:][column]):
            table[classes, row] = True
        present |= dict(zip(names, table, strict=True))
    if unknown := [name for group in groups for name in group if name not in present]:
        raise ValueError(f"The dataset has no class {', '.join(unknown)}.")
    columns = [np.any([present[name] for name in group], axis=0) for group in groups]
    return np.stack(columns, axis=1).astype(np.float32)
