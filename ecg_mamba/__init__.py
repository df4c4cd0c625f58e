"""Mamba models for ECG. Importing this registers the Auto classes and the pipeline tasks."""

import importlib
import os
import sys
from typing import Any

__version__ = "0.4.0"
# pandas and matplotlib take time and memory that denoising does not need.
_ON_DEMAND = dict.fromkeys(["classify_files", "embed_files"], ".files.scoring")
_ON_DEMAND |= dict.fromkeys(["plot", "plot_overview"], ".plotting")
_ON_DEMAND["evaluate"] = ".evaluation.experiment"


def _started_as_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # while Python looks for a module to run
        return sys.orig_argv[-len(sys.argv)] == __name__
    return os.path.basename("".join(sys.argv[:1])) in ("ecg-mamba", "ecg-mamba.exe")


if not _started_as_command():  # which imports what it needs once it has read its arguments
    from .api import *  # noqa: F403
    from .api import __all__ as __all__


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_DEMAND[name], __name__), name)
