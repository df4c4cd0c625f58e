"""Works out, from a table's first lines, how it is written and what its columns are."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from .sources import check_channel_count, millivolts

MISSING = {"nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
TIME_UNITS = {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3}
TIME_UNITS |= {"min": 60.0, "minute": 60.0, "h": 3600.0, "hour": 3600.0}
TIME_UNITS |= {"us": 1e-6, "μs": 1e-6, "microsecond": 1e-6, "ns": 1e-9, "nanosecond": 1e-9}
_NUMBER = re.compile(r"[+−-]?(\d[\d.,'’ \xa0\u202f]*|[.,]\d+)([eE][+-]?\d+)?")
_DAY = re.compile(r"\d{1,4}([.,])\d{1,2}\1\d{2,4}")
_CLOCK = re.compile(r".*\d:\d\d.*")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")
_WITH_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]|(.+?)(?: in |[ _/]+)([^ _/]+)")
_RATE = re.compile(
    r"(?:sampl\w*[ _]*(?:rate|freq\w*)|^\W*(?:fs|rate)|abtast\w*)[\W_]*(?:k?hz\W*)?"
    r"(\d+(?:[.,]\d+)?)|(\d+(?:[.,]\d+)?)\s*hertz",
    re.IGNORECASE,
)
_UNIT_KEY = re.compile(r".*(unit|einheit|unidad|eenheid|enhe[td])", re.IGNORECASE)


@dataclass
class Layout:
    separator: str
    decimal: str | None
    skipped: int  # lines above the first row of values
    names: list[str]
    units: list[str | None]
    kinds: list[str]  # "number", "clock" or "text"
    rate: float | None
    start: datetime | None


def time_unit(text: str | None) -> float | None:
    word = (text or "").strip().casefold()
    return TIME_UNITS.get(word) or TIME_UNITS.get(word.removesuffix("s"))


def _kind(cell: str) -> str:
    if (_NUMBER.fullmatch(cell) and not _DAY.fullmatch(cell)) or cell.lower() in MISSING:
        return "number"
    return "clock" if _CLOCK.fullmatch(cell) else "text"


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip("#% ") if line.startswith(("#", "%")) and line[1:4] != "N/A" else line
    line = line.strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    if separator == " " and len(cells) > 1:  # a unit in brackets belongs to the word before it
        cells = re.split(r"\0(?![(\[])", "\0".join(cells))
    return [cell.replace("\0", " ").strip().strip("'") for cell in cells]


def _separator(lines: list[str]) -> str:
    last = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines if line.strip()][-20:]
    for separator in "\t;|":
        if 2 * sum(separator in line for line in last) > len(last):
            return separator
    for separator in "\t;":  # one column of values, under fields such as "Unit;µV"
        if sum(separator in line for line in lines) > 1:
            return separator
    if all(re.search(r"\d +[+-]?\d", line) and ", " not in line for line in last[len(last) // 2 :]):
        return " " if not any(_CLOCK.fullmatch(line) and "," in line for line in last) else ","
    return ","


def _decimal(numbers: list[str]) -> str | None:
    """The decimal mark, if any number has one. The other of "." and "," then groups thousands."""
    marked = [each for each in numbers if re.search("[.,]", each)]
    if sure := [
        each for each in marked if not _GROUPED.fullmatch(each) or len({*each} & {*".,"}) > 1
    ]:
        return Counter(re.findall("[.,]", each)[-1] for each in sure).most_common(1)[0][0]
    if marked and any(re.fullmatch(r"[+-]?\d{3}", each) for each in numbers):
        raise ValueError(
            f"{marked[0]} could have decimals or thousands: save it without thousands separators."
        )
    return re.findall("[.,]", marked[0])[-1] if marked else None


def _comma_is_decimal(values: list[str], above: list[list[str]]) -> bool:
    """Whether lines such as -115,25 are one column."""
    if not all(re.fullmatch(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?|nan", line, re.I) for line in values):
        return False
    if not (commas := [line for line in values if "," in line]):
        return False
    if above and _is_header(above[-1], 2):
        return False
    evident = len(commas) < len(values) or any(re.search(r"^-0,|,0\d", line) for line in commas)
    if not above and not evident:
        raise ValueError(f"{commas[0]} could be one number or two: add a row of column names.")
    return True


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _is_field(row: list[str]) -> bool:
    """Whether a row is a name and its value, as in an Apple Watch's export."""
    cells = _filled(row)
    if cells[1:] and millivolts(cells[1]) and _UNIT_KEY.match(cells[0]):
        return True
    return bool(_RATE.search(" ".join(cells))) or (len(cells) == 2 and cells[0].lower() == "lead")


def _is_header(row: list[str], width: int) -> bool:
    count = len(_filled(row))
    if _is_field(row) or width == 1:
        return count == 1 and not _is_field(row)
    return count > 1 or (len(row) >= width and count == width - 1 and not row[0])


def _is_spoilt(row: list[str], kinds: list[str]) -> bool:
    """Whether a row that has text among its numbers is one of values, and no header."""
    cells = (cell for cell, kind in zip(row, kinds, strict=False) if kind == "number")
    return not _is_field(row) and any(re.search(r"\d[.,]\d|^-?\d{3}", cell) for cell in cells)


def _name_and_unit(text: str) -> tuple[str, str | None]:
    if time_unit(text) and len(text) > 2 or text in ("ms", "ns"):
        return "time", text
    if found := _WITH_UNIT.fullmatch(text):
        if found[2] is not None:
            return found[1], found[2].strip() or None
        # A final V may be a lead's name.
        if time_unit(found[4]) or (millivolts(found[4]) and found[4].upper() != "V"):
            return found[3], found[4]
    return ("", text) if millivolts(text) and text.upper() != "V" else (text, None)


def _columns(above: list[list[str]], width: int) -> list[tuple[str, str | None]]:
    """Names and units, from the rows above the values, which it leaves without those it used."""
    units: list[str] = []
    if len(above) > 1 and _is_header(above[-1], width) and _is_header(above[-2], width):
        stripped = [cell.strip("()[]") for cell in above[-1]]
        voltages = any(millivolts(cell) for cell in stripped if cell != "V")
        if voltages or all(cell in ("V", "-", "") or time_unit(cell) for cell in stripped):
            units = [cell.strip("-") for cell in stripped]
            above.pop()
    header = above.pop() if above and _is_header(above[-1], width) else []
    columns = [_name_and_unit(cell) for cell in header]
    columns += [("", None)] * (width - len(columns))
    units += [""] * len(columns)
    return [(name, own or unit) for (name, unit), own in zip(columns, units, strict=False)]


def _facts(above: list[list[str]], separator: str) -> tuple[float | None, dict[str, str]]:
    """The rate that the rows above the header state, and their other fields."""
    rate, fields = None, {}
    for row in map(_filled, above):
        line = ("," if separator == "," else " ").join(row)
        if (found := _RATE.search(line)) and rate is None:
            rate = float((found[1] or found[2]).replace(",", "."))
            rate *= 1000 if "khz" in line.lower() else 1
        name, _, value = row[0].partition(":") if len(row) == 1 else (row[0], "", row[1])
        fields[name.strip(" :").casefold()] = value.strip()
    return rate, fields


def _start(fields: dict[str, str]) -> datetime | None:
    try:
        text = fields.get("recorded date") or fields.get("start time") or ""
        return datetime.fromisoformat(text.replace(" +", "+").replace(" -", "-"))
    except ValueError:
        return None


def find_layout(lines: list[str]) -> Layout:
    separator = _separator(lines)
    rows = [_cells(line, separator) for line in lines]
    last = [row for row in rows if any(row)]
    last = last[len(last) // 2 :]
    check_channel_count(width := max(map(len, last), default=0))
    counts = [Counter(_kind(row[i]) for row in last if row[i:] and row[i]) for i in range(width)]
    kinds = [each.most_common(1)[0][0] if each else "" for each in counts]
    while kinds and not kinds[-1]:
        kinds.pop()

    def holds_values(row: list[str]) -> bool:
        found = [(_kind(cell), kind) for cell, kind in zip(row, kinds, strict=False) if cell]
        numbered = len(kinds) > 1 and _filled(row) == [*map(str, range(len(_filled(row))))]
        return (
            ("number", "number") in found
            and not {cell.lower() for cell in row} <= {"", "-"}
            and all(own == kind or kind in ("text", "") for own, kind in found)
            and not (numbered and (len(_filled(row)) > 2 or not row[0]))  # pandas' default names
        )

    if (skipped := next((i for i, row in enumerate(rows) if holds_values(row)), None)) is None:
        raise ValueError("The table has no rows of numbers.")
    above = [row for row in rows[:skipped] if any(row)]
    if len(above) > 1 and _is_header(above[-2], len(kinds)) and _is_spoilt(above[-1], kinds):
        skipped = max(i for i, row in enumerate(rows[:skipped]) if any(row))
        above.pop()  # so that parsing names its bad cell
    values = [line.strip() for line in lines[skipped:] if line.strip()]
    rate, fields = _facts(above, separator)
    if separator == "," and _comma_is_decimal(values, above):
        separator, kinds = ";", ["number"]
    body = (_cells(line, separator) for line in values)
    numbers = [
        cell for row in body for cell, kind in zip(row, kinds, strict=False) if kind == "number"
    ]
    columns = _columns(above, len(kinds))
    while len(columns) > len(kinds) and columns[-1] == ("", None):
        columns.pop()
    names, units = [name for name, _ in columns], [unit for _, unit in columns]
    voltages = {key: value for key, value in fields.items() if millivolts(value)}
    stated = next((v for key, v in voltages.items() if v != "V" or _UNIT_KEY.match(key)), None)
    kinds += [""] * (len(names) - len(kinds))
    # A blank column is a signal only if it has a name.
    kinds = [
        kind or ("number" if name else "text") for kind, name in zip(kinds, names, strict=True)
    ]
    if kinds.count("number") == 1:
        names[kinds.index("number")] = fields.get("lead") or names[kinds.index("number")]
    units = [unit or stated for unit in units]
    return Layout(separator, _decimal(numbers), skipped, names, units, kinds, rate, _start(fields))
