"""What each command does. It returns the exit status."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.utils import httpx

from .allocator import keep_freed_memory
from .cli import report_error
from .files.batches import Report
from .files.denoising import denoise_files
from .processes import is_first_process
from .publishing import publish


def _device(name: str | None) -> torch.device | None:
    try:
        return None if name is None else torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):  # the latter from a torch built without that device
        raise ValueError(f"There is no device {name!r} here.") from None


def _shared(options: Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("model", "sampling_rate", "units", "leads")}
    return given | {"device": _device(options.device), "on_error": report_error}


def _status(report: Report) -> int:
    if is_first_process():
        for path in report.written:
            print(str(path).encode(errors="backslashreplace").decode())
        if report.skipped:
            print(f"Skipped {len(report.skipped)} already done.")
    return int(bool(report.failed))


def _demo(options: Namespace) -> int:
    from .demo import run_demo

    run_demo(options.output)
    return 0


def _denoise(options: Namespace) -> int:
    wanted = options.plot or options.plot_start is not None
    plot: dict[str, Any] = {
        "plot": options.plot_format or ("png" if wanted else None),
        "plot_start": options.plot_start or 0,
    }
    return _status(
        denoise_files(
            options.inputs, options.output, format=options.format, **plot, **_shared(options)
        )
    )


def _score(options: Namespace) -> int:
    from .files.scoring import classify_files, embed_files
    from .files.tables import as_csv

    score = classify_files if options.command == "classify" else embed_files
    report = score(
        options.inputs, options.output, segment_seconds=options.segment_seconds, **_shared(options)
    )
    if options.output is None and len(report.table) and is_first_process():
        sys.stdout.write(as_csv(report.table))
    return _status(report)


def _publish(options: Namespace) -> int:
    print(publish(options.model, options.repo, private=options.private or None).repo_url)
    return 0


def _train(options: Namespace) -> int:
    from .training.run import train

    torch.set_flush_denormal(True)
    recipe = options.recipe.resolve()
    name = recipe.parent.name if recipe.stem == "recipe" else recipe.stem
    print(train(recipe, options.output or Path("runs", name), options.data_dir))
    return 0


def _evaluate(options: Namespace) -> int:
    from .evaluation.experiment import evaluate
    from .evaluation.report import FILES

    torch.set_flush_denormal(True)
    results = evaluate(
        options.experiment,
        options.model,
        budget=options.budget or "short",
        train=options.train or None,
        device=_device(options.device),
        **{name: getattr(options, name) for name in ("data_dir", "output", "split", "runs")},
    )
    print(*(options.output / name for name in FILES), sep="\n")
    if "warning" in results:
        print(results["warning"])
    return 0


def _app(options: Namespace) -> int:
    if options.publish:
        from .app.space import publish_space

        print(publish_space(options.publish, options.private or None).repo_url)
        return 0
    try:
        from .app.page import serve
    except ModuleNotFoundError as error:
        raise ValueError(f"The page needs {error.name}: install ecg-mamba[app].") from error
    serve(options.port)
    return 0


COMMANDS = {"demo": _demo, "denoise": _denoise, "classify": _score, "embed": _score}
COMMANDS |= {"train": _train, "evaluate": _evaluate, "publish": _publish, "app": _app}


def run(options: Namespace) -> int:
    transformers.logging.disable_progress_bar()
    keep_freed_memory()
    try:
        return COMMANDS[options.command](options)
    except httpx.TransportError as error:
        raise OSError(f"The Hub could not be reached: {error}") from error
