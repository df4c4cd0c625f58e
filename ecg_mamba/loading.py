"""Datasets by name."""

import importlib
from typing import Any

# Imported on demand: `datasets` is slow to import, and inference does not need it.
BUILDERS = {"ptb-xl": ("ptb_xl", "PTBXL"), "synthetic": ("synthetic", "Synthetic")}


def load_dataset(name: str, split: str | None = None, **options: Any) -> Any:
    """A `DatasetDict`, or one `split` of it, whose rows are records with labels."""
    if name not in BUILDERS:
        raise ValueError(f"Unknown dataset {name!r}: choose from {', '.join(BUILDERS)}.")
    module, builder = BUILDERS[name]
    return getattr(importlib.import_module(f"datasets_scripts.{module}"), builder).load(
        split, **options
    )
