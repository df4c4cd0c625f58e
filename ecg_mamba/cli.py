"""The `ecg-mamba` command."""

import atexit
import functools
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from typing import Any

from .arguments import parser


def report_error(error: Exception) -> int:
    """Print one line, in which Python's keywords become this command's options."""
    line = " ".join(str(error).split())
    line = re.sub(r"pass (\w+)=", lambda found: f"pass --{found[1].replace('_', '-')}", line)
    line = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
    print(f"ecg-mamba: error: {line}", file=sys.stderr)
    return 1


@functools.cache
def _commands() -> Any:
    """torch and transformers take seconds to import, much of it in fruitless garbage collection."""
    gc.disable()
    try:
        return importlib.import_module(".commands", __package__)
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # or Triton reports its objects as leaked


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        return _commands().run(options)
    except (OSError, ValueError) as error:
        return report_error(error)
    except KeyboardInterrupt:
        return 130
