"""The `ecg-mamba` command."""

import argparse
import itertools
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.utils import httpx

from . import __version__
from .allocator import keep_freed_memory
from .denoise_files import denoise_file
from .processes import Processes
from .publishing import publish
from .registry import pipeline


def _report(error: Exception) -> int:
    """Print one line, in which Python's keywords become this command's options."""
    line = " ".join(str(error).split())
    line = re.sub(r"pass (\w+)=", lambda found: f"pass --{found[1].replace('_', '-')}", line)
    print(f"ecg-mamba: error: {line}", file=sys.stderr)
    return 1


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):  # the latter from a torch built without that device
        raise argparse.ArgumentTypeError(f"there is no device {name!r} here") from None


def _reading(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("sampling_rate", "units", "leads")}


def _demo(options: argparse.Namespace) -> int:
    from .demo import run_demo

    run_demo(options.output)
    return 0


def _denoise(options: argparse.Namespace) -> int:
    processes = Processes(options.device)
    denoiser = pipeline("ecg-denoising", options.model, device=processes.device)
    plot_start = 0 if options.plot and options.plot_start is None else options.plot_start
    reading, status = _reading(options), 0
    # Inputs of one name go to one process, which then sees that their results would collide.
    names = [Path(path).name.split(".")[0].casefold() for path in options.inputs]
    mine = set(processes.share(list(dict.fromkeys(names))))
    for path in itertools.compress(options.inputs, map(mine.__contains__, names)):
        try:
            print(*denoise_file(denoiser, path, options.output, plot_start, **reading), sep="\n")
        except (OSError, ValueError) as error:
            status = _report(error)
    return max(processes.gather(status))  # a launcher stops the others when one exits with 1


def _score(options: argparse.Namespace) -> int:
    import pandas as pd

    from .score_files import list_records, score_files
    from .tables import table_path, write_table

    path = options.output and table_path(options.output, options.table)
    processes, failures = Processes(options.device), [0]

    def fail(error: Exception) -> None:
        failures.append(_report(error))

    paths = processes.share(list_records(options.inputs, fail))
    scorer = pipeline(options.task, options.model, device=processes.device)
    table = score_files(scorer, paths, options.segment_seconds, fail, **_reading(options))
    tables = [each for each in processes.gather(table) if len(each)]
    if tables and processes.index == 0:
        write_table(pd.concat(tables), path)
        if path:
            print(path)
    return max(processes.gather(max(failures)))


def _publish(options: argparse.Namespace) -> int:
    commit = publish(options.model, options.repo, private=options.private or None)
    print(commit.repo_url)
    return 0


def _train(options: argparse.Namespace) -> int:
    from .training.run import train

    torch.set_flush_denormal(True)
    recipe = options.recipe.resolve()
    name = recipe.parent.name if recipe.stem == "recipe" else recipe.stem
    print(train(recipe, options.output or Path("runs", name), options.data_dir))
    return 0


def _add_model_and_reading(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", help="a shipped model's name, a folder or a Hub id")
    command.add_argument("--device", type=_device, help="such as cpu; default: a GPU if any")
    command.add_argument("--sampling-rate", type=float, metavar="HZ", help="if the file has none")
    command.add_argument("--units", help="V, mV or uV, if the file's unit is not a voltage")
    command.add_argument(
        "--leads",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="NAMES",
        help="such as II,V1, if the file names none",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ecg-mamba", description="Mamba models for ECG. Research software, not a medical device."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="denoise a synthetic ECG and plot it")
    demo.add_argument(
        "-o", "--output", type=Path, default="out", metavar="DIR", help="default: out"
    )
    demo.set_defaults(run=_demo)

    denoise = commands.add_parser("denoise", help="denoise WFDB records")
    denoise.add_argument("inputs", nargs="+", metavar="INPUT", help="a record, such as 105.hea")
    denoise.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    denoise.add_argument("--plot", action="store_true", help="also plot 10 s, before and after")
    denoise.add_argument("--plot-start", type=float, metavar="SECONDS", help="plot from this time")
    _add_model_and_reading(denoise)
    denoise.set_defaults(run=_denoise)

    for name, task, table, purpose in (
        ("classify", "ecg-classification", "scores.csv", "score WFDB records for diagnoses"),
        ("embed", "ecg-feature-extraction", "embeddings.csv", "turn WFDB records into vectors"),
    ):
        score = commands.add_parser(name, help=purpose)
        score.add_argument("inputs", nargs="+", metavar="INPUT", help="a record or a folder")
        score.add_argument(
            "-o", "--output", type=Path, help="a .csv, .json or .parquet file, or a folder"
        )
        score.add_argument(
            "--segment-seconds", type=float, metavar="SECONDS", help="add a row for each segment"
        )
        _add_model_and_reading(score)
        score.set_defaults(run=_score, task=task, table=table)

    train = commands.add_parser("train", help="run a recipe, or resume it")
    train.add_argument("recipe", type=Path, metavar="RECIPE")
    train.add_argument(
        "--data-dir", metavar="DIR", help="a folder of the databases; default: download"
    )
    train.add_argument("-o", "--output", metavar="DIR", help="default: runs/<the recipe's name>")
    train.set_defaults(run=_train)

    upload = commands.add_parser("publish", help="upload a model to the Hugging Face Hub")
    upload.add_argument("model", metavar="MODEL", help="a folder, or a shipped model's name")
    upload.add_argument("repo", metavar="REPO", help="such as name/model")
    upload.add_argument("--private", action="store_true", help="if the repo is new")
    upload.set_defaults(run=_publish)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    transformers.logging.disable_progress_bar()
    keep_freed_memory()
    try:
        return options.run(options)
    except (OSError, ValueError) as error:
        return _report(error)
    except httpx.TransportError as error:
        return _report(OSError(f"The Hub could not be reached: {error}"))
    except KeyboardInterrupt:
        return 130
