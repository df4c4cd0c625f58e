"""The `ecg-mamba` command."""

import re
import sys
from collections.abc import Sequence

from .arguments import parser


def report_error(error: Exception) -> int:
    """Print one line, in which Python's keywords become this command's options."""
    line = " ".join(str(error).split())
    line = re.sub(r"pass (\w+)=", lambda found: f"pass --{found[1].replace('_', '-')}", line)
    line = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
    print(f"ecg-mamba: error: {line}", file=sys.stderr)
    return 1


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        from .commands import run  # torch and transformers take seconds

        return run(options)
    except (OSError, ValueError) as error:
        return report_error(error)
    except KeyboardInterrupt:
        return 130
