"""Tables of text, through pandas. They are parsed once, into a temporary file of numbers."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .sources import BLOCK_SAMPLES, Channel, Gaps, Mark, Source, library
from .table_layout import MISSING, find_layout, time_unit
from .table_time import COUNT_NAME, TIME_NAME, Timeline, clock_seconds, clock_start

HEAD_BYTES, HEAD_LINES = 2**18, 600  # that show the layout


class TableSource(Source):
    format = "csv"

    def __init__(self, path: Path, sampling_rate: float | None) -> None:
        self.path, self.spool = path, self.spool_file()
        self.notes: list[tuple[int, str]] = []
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        encodings = ["utf_8", "utf_16", "cp1252"]
        found = library("charset_normalizer").from_bytes(head, cp_isolation=encodings, threshold=1)
        self.encoding = found.best().encoding if found and head else "utf_8"
        with self._text() as file:
            lines = file.read(HEAD_BYTES).removeprefix("\ufeff").split("\n")
            lines = lines[: -1 if file.read(1) and lines[1:] else None][:HEAD_LINES]
        try:
            self.layout = find_layout(lines)
            self._parse(sampling_rate)
        except (csv.Error, library("pandas").errors.ParserError) as error:
            raise ValueError(f"The table is malformed: {error}") from error

    def _text(self) -> Any:
        encoding = self.encoding.replace("utf_8", "utf_8_sig")
        return self.path.open(encoding=encoding, errors="replace")

    def _pieces(self) -> Iterator[Any]:
        """The rows that hold anything, indexed by their line."""
        layout, width = self.layout, len(self.layout.names)
        with self._text() as file:
            for _ in range(layout.skipped):
                file.readline()
            pieces = library("pandas").read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal or ".",
                names=range(width + 1),
                index_col=False,
                dtype={i: str for i, kind in enumerate(layout.kinds) if kind != "number"},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=BLOCK_SAMPLES // (2 * width),
            )
            for piece in pieces:
                piece.index += layout.skipped + 1
                if len(extra := piece.pop(width).dropna()):
                    raise ValueError(f"Line {extra.index[0]} has more than {width} columns.")
                if len(piece := piece.dropna(how="all")):
                    yield piece

    def _numbers(self, column: Any) -> np.ndarray:
        if column.dtype.kind in "fiu":
            if len(wrong := column[np.isinf(column)]):
                raise ValueError(f"Line {wrong.index[0]} has an infinite value.")
            return column.to_numpy(float)
        decimal, texts = self.layout.decimal, column.fillna("").astype(str).str.strip()
        plain = texts.str.replace("−", "-")
        if decimal:
            grouping = "," if decimal == "." else r"\."
            grouped = plain.str.fullmatch(
                rf"[+-]?[1-9]\d{{0,2}}([{grouping}'’ \xa0]\d{{3}})+(\{decimal}\d*)?"
            )
            plain = plain.where(
                ~grouped, plain.str.replace(rf"[{grouping}'’ \xa0]", "", regex=True)
            )
            plain = plain.where(~plain.str.contains(grouping), "?")
        values = library("pandas").to_numeric(plain.str.replace(",", "."), errors="coerce")
        if len(wrong := texts[values.isna() & ~texts.str.lower().isin(["", *MISSING])]):
            raise ValueError(f"Line {wrong.index[0]} has {wrong.iloc[0][:40]!r}, not a number.")
        return values.to_numpy(float)

    def _times(self, piece: Any, column: int, first: Any) -> np.ndarray:
        if self.layout.kinds[column] == "clock":
            return clock_seconds(piece[column], str(first[column]).strip())
        return self._numbers(piece[column])

    def _sort_columns(self, piece: Any) -> tuple[int | None, list[int]]:
        """The best time column, and all that are times or counts of samples."""
        layout, ranks = self.layout, {}
        for i, (name, kind) in enumerate(zip(layout.names, layout.kinds, strict=True)):
            named = bool(TIME_NAME.fullmatch(name))
            unnamed = i == 0 and name in ("", "0") and len(layout.names) > 1 and len(piece) > 8
            if kind == "clock" or (
                kind == "number" and (named or unnamed or COUNT_NAME.fullmatch(name))
            ):
                steps = np.diff(self._times(piece, i, piece.iloc[0]), prepend=-np.inf)
                rising, falling = float(np.mean(steps > 0)), float(np.mean(steps < 0))
                timed = kind == "number" and bool(time_unit(layout.units[i]))
                if kind == "clock" or timed or (rising == 1 if unnamed else falling < 0.1):
                    ranks[i] = (round(rising, 1), timed, named, -i)
        return max(ranks, key=ranks.__getitem__, default=None), [*ranks]

    def _parse(self, sampling_rate: float | None) -> None:
        layout, rows, timeline = self.layout, 0, None
        for piece in self._pieces():
            if not rows:
                first, (timing, times) = piece.iloc[0], self._sort_columns(piece)
                others = [i for i in range(len(layout.names)) if i not in times]
                signals = [i for i in others if layout.kinds[i] == "number"]
                for i in set(others) - set(signals):
                    if re.fullmatch(r"\W?\d+[.,]\d+\W*\w{0,2}", str(first[i])):  # such as "0.1 mV"
                        self._numbers(piece[i])
                if not signals:
                    raise ValueError("The table has no column of values beside its times.")
                if timing is not None:
                    clock = layout.kinds[timing] == "clock"
                    timeline = Timeline(1.0 if clock else time_unit(layout.units[timing]), clock)
            if timeline and timing is not None:
                timeline.add(self._times(piece, timing, first), piece.index.to_numpy())
            self.spool.write(np.stack([self._numbers(piece[i]) for i in signals], axis=1).data)
            for i in set(others) - set(signals):  # text, such as events: a mark where it changes
                texts = piece[i].fillna("").str.strip()
                changes = np.flatnonzero((texts != texts.shift()) & (texts != ""))
                self.notes += zip((rows + changes).tolist(), texts.iloc[changes], strict=True)
            rows += len(piece)
        self.channels = [Channel(layout.names[i], layout.units[i]) for i in signals]
        self.frame_rate, self.gaps, self.start = layout.rate, Gaps([0], [0], rows), layout.start
        if timeline:
            self.frame_rate, self.gaps = timeline.rate_and_gaps(layout.rate or sampling_rate)
            clocks = (
                clock_start(str(first[i]).strip()) for i in times if layout.kinds[i] == "clock"
            )
            self.start = self.start or next(clocks, None) or timeline.start()
        self.frames = self.gaps.total

    def _stored(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        row_bytes = 8 * len(self.channels)
        self.spool.seek(start * row_bytes)
        rows = np.frombuffer(self.spool.read((stop - start) * row_bytes)).reshape(stop - start, -1)
        return [rows[:, i] for i in channels]

    def samples(self, channels: Sequence[int], start: int, stop: int) -> list[np.ndarray]:
        return self.gaps.samples(partial(self._stored, channels), start, stop)

    def marks(self) -> list[Mark]:
        rows = np.array([row for row, _ in self.notes], int)
        run = self.gaps.rows.searchsorted(rows, "right") - 1
        seconds = (self.gaps.frames[run] + rows - self.gaps.rows[run]) / self.frame_rate
        found = zip(seconds.tolist(), self.notes, strict=True)
        return sorted(Mark(at, None, text) for at, (_, text) in found)
