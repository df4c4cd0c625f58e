"""Writes an experiment's results as JSON, as Markdown tables and as a plot."""

import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from modeling_ecg_mamba.card import plain

from ..files.drafts import drafting

FILES = ("results.json", "table.md", "plot.png")
MARKERS = "osD^v<>P"


def _json(value: Any, indent: str = "") -> str:
    """With a line for each row of a table."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(each, dict) for each in value.values()):
        lines = (f"{inner}{json.dumps(key)}: {_json(each, inner)}" for key, each in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return "[" + ", ".join(_json(each, indent) for each in value) + "]"
    return json.dumps(value)


def _columns(rows: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(column for row in rows.values() for column in row))


def _cell(cell: list[float | None] | None, digits: int) -> str:
    if not cell or cell[0] is None:
        return ""
    value, low, high = (f"{each:.{digits}f}" if each is not None else "" for each in cell)
    return value if low == high else f"{value} ({low} to {high})"


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(words: str) -> str:
    """Text that Markdown shows as it is, with our own harmless punctuation left readable."""
    text = plain(words)
    for sign in ":'/%+":
        text = text.replace(plain(sign), sign)
    return text


def markdown(results: dict[str, Any]) -> str:
    about = (
        f"The {results['split']} split, at the {results['budget']} budget. In brackets are 95% "
        "intervals from 1,000 resamples of patients, the same for both sides of a difference."
    )
    parts = [f"# {_text(results['experiment'])}", results.get("warning"), results["about"], about]
    for table in results["tables"]:
        columns = _columns(table["rows"])
        lines = [_line(["", *map(_text, columns)]), "|---|" + "--:|" * len(columns)]
        for name, row in list(table["rows"].items())[: table.get("shown")]:
            cells = [_cell(row.get(column), table["digits"]) for column in columns]
            lines.append(_line([_text(name), *cells]))
        parts += [f"## {_text(table['title'])}", table.get("note"), "\n".join(lines)]
    if results["training"]:
        lines = ["| Runs | Steps | Minutes |", "|---|--:|--:|"]
        for chain, cost in results["training"].items():
            lines.append(_line([f"`{chain}`", f"{cost['steps']:,}", str(cost["minutes"])]))
        parts += ["## Training", "\n".join(lines)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _with_errors(cells: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    value, low, high = np.array([cell or [None] * 3 for cell in cells], float).T
    return value, np.maximum([value - low, high - value], 0)


def _draw(axes: Any, table: dict[str, Any]) -> None:
    rows, columns, name = table["rows"], _columns(table["rows"]), table["plot"]
    if name in columns:
        values, errors = _with_errors([row.get(name) for row in rows.values()])
        axes.errorbar(values, range(len(rows)), xerr=errors, fmt="o", capsize=3)
        axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
        axes.set_ylim(len(rows) - 0.5, -0.5)
    else:
        for i, (method, row) in enumerate(rows.items()):
            values, errors = _with_errors([row.get(column) for column in columns])
            places = np.arange(len(columns)) + 0.03 * (i - (len(rows) - 1) / 2)
            marker = MARKERS[i % len(MARKERS)]
            axes.errorbar(places, values, errors, marker=marker, markersize=4, label=method)
        axes.set_xticks(range(len(columns)), columns)
        for text in axes.legend(fontsize="small").get_texts():
            text.set_parse_math(False)
    axes.set_title(textwrap.fill(table["title"], 42), fontsize="medium", parse_math=False)
    axes.set_xlabel(name)
    axes.grid(alpha=0.3)


def plot(results: dict[str, Any]) -> Figure:
    tables = [table for table in results["tables"] if "plot" in table]
    across = min(3, len(tables))
    down = -(-len(tables) // across)
    figure = Figure((5.5 * across + 0.5, 4.2 * down + 0.4), layout="constrained")
    for i, table in enumerate(tables, 1):
        _draw(figure.add_subplot(down, across, i), table)
    title = f"{results['experiment']}: {results['split']} split, {results['budget']} budget"
    figure.suptitle("\n".join(filter(None, [title, results.get("warning")])), parse_math=False)
    return figure


def write(results: dict[str, Any], folder: Path) -> list[Path]:
    with drafting(folder) as drafts:
        as_json, as_table, as_plot = map(drafts.add, FILES)
        as_json.write_text(_json(results) + "\n", "utf-8")
        as_table.write_text(markdown(results), "utf-8")
        plot(results).savefig(as_plot, format="png", dpi=90)
        return drafts.finish(folder)
