"""Mamba models for ECG. Importing this registers the Auto classes and the pipeline tasks."""

import os
import sys

__version__ = "0.3.0"


def _started_as_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # while Python looks for a module to run
        return sys.orig_argv[-len(sys.argv)] == __name__
    return os.path.basename("".join(sys.argv[:1])) in ("ecg-mamba", "ecg-mamba.exe")


if not _started_as_command():  # which imports what it needs once it has read its arguments
    from .api import *  # noqa: F403
    from .api import __all__ as __all__
