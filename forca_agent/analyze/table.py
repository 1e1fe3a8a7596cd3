"""Reads a wrench log from a table of text, as loggers and spreadsheets write them."""

import csv
import itertools
import json
import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from forca_agent.analyze import columns as headings
from forca_agent.analyze.cells import Numbers, is_number
from forca_agent.analyze.clock import in_order, to_seconds
from forca_agent.analyze.columns import NEWTON_METRES, NEWTONS, Column
from forca_agent.analyze.log import Choices, WrenchLog, listed
from forca_core.errors import BadInput
from forca_core.pose import Array

HEAD_BYTES = 4096
HEAD_LINES = 200
FOOTER_LINES = 10
SEPARATORS = "\t;|, "
LARGEST = 1e9
"""Newtons. Loggers mark a lost sample with a huge number."""
_SPACED = re.compile(r"\s+(?![(\[\s])")


def read_table(path: Path, choices: Choices) -> WrenchLog:
    with path.open("rb") as raw:
        head = raw.read(HEAD_BYTES)
    encoding = json.detect_encoding(head)  # UTF-8, -16 or -32; digits survive any other code page.
    try:
        if "\0" in head.decode(encoding, "replace").rstrip("\0"):
            raise BadInput(
                "it is neither a bag nor text. Save a workbook as CSV; unpack an archive."
            )
        with path.open(encoding=encoding, errors="replace") as file:
            return _read((line.strip("\ufeff\0") for line in file), choices)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from None


def _read(lines: Iterator[str], choices: Choices) -> WrenchLog:
    head = list(itertools.islice(lines, HEAD_LINES))
    separator, above, columns = _layout(head)
    wrench, clock = _wrench(columns, choices), _clock(columns, choices)
    rows = _split(itertools.chain(head[above:], lines), separator)
    used = [*wrench, *clock]
    at, values, notes = _numbers(
        enumerate(rows, above + 1), len(columns), used, len(wrench), separator
    )
    if not len(at):
        raise BadInput("it has headings, but no row with a force.")
    if clock:
        time = to_seconds(values[:, len(wrench) :], clock[0], choices.time_unit)
        order = in_order(time, at)
        time, values = time[order] - time[order[0]], values[order]
    else:
        time = np.arange(len(at)) / (choices.rate or 1)
    if unknown := [c for c in wrench[:3] if c.unit and c.unit not in NEWTONS]:
        raise BadInput(
            f"{unknown[0].heading} is in {unknown[0].unit!r}. Forces must be in N, kN, mN, kgf or lbf."
        )
    force, torque = values[:, :3] * [NEWTONS.get(c.unit, 1.0) for c in wrench[:3]], None
    if any(c.unit and c.unit not in NEWTON_METRES for c in wrench[3:]):
        notes.append(
            f"The torques are left out: {wrench[3].unit!r} is not a unit that forca knows."
        )
    elif wrench[3:]:
        torque = values[:, 3:6] * [NEWTON_METRES.get(c.unit, 1.0) for c in wrench[3:]]
    origin = ", ".join(c.heading or f"column {c.number + 1}" for c in (*clock, *wrench[:3]))
    return WrenchLog(time, force, torque, origin, notes)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.replace('"', "").split() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return _SPACED.split(line.strip().lstrip("#%").strip())
    return next(csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True), [])


def _layout(head: Sequence[str]) -> tuple[str, int, list[Column]]:
    """The separator, how many lines lie above the numbers, and the columns.

    The headings are the last line that names the wrench, since a title may name it too. With no such
    line they are the one above the first numbers.
    """
    best: tuple[str, int, list[Column]] | None = None
    numbers: tuple[str, int, list[Column]] | None = None
    for index, line in enumerate(head):
        if len(line) > csv.field_size_limit():
            raise BadInput(f"line {index + 1} is too long for a table.")
        for separator in (one for one in SEPARATORS if one in line):
            cells = _cells(line, separator)
            if sum(map(is_number, cells)) >= max(3, sum(map(bool, cells)) / 2):
                if best and best[0] == separator:
                    return _with_units(best, head[best[1] : index])
                numbers = numbers or (separator, index, _above(head[:index], separator, len(cells)))
                break
            columns = headings.parse_headings(cells)
            if headings.wrenches(columns):
                best = separator, index + 1, columns
                break
    if found := best or numbers:
        return found
    if not any(map(str.strip, head)):
        raise BadInput("it is empty.")
    raise BadInput(
        f"its first {HEAD_LINES} lines hold neither three columns of numbers, nor headings such as "
        f"force_x or Fx. It begins: {next(filter(str.strip, head)).strip():.80}"
    )


def _above(lines: Sequence[str], separator: str, width: int) -> list[Column]:
    rows = [
        cells for line in lines if len(cells := _cells(line, separator)) == width and any(cells)
    ]
    if not rows:
        return headings.parse_headings([""] * width)
    if len(rows) > 1 and any(headings.unit_of(cell) in NEWTONS for cell in rows[-1]):
        return _with_units((separator, 0, headings.parse_headings(rows[-2])), lines[-1:])[2]
    return headings.parse_headings(rows[-1])


def _with_units(
    layout: tuple[str, int, list[Column]], between: Sequence[str]
) -> tuple[str, int, list[Column]]:
    """Some loggers put the units in a row of their own, under the headings."""
    separator, above, columns = layout
    for skipped, line in enumerate(between, 1):
        units = [headings.unit_of(cell) for cell in next(_split([line], separator), [])]
        if sum(unit.isalpha() and unit != "nan" for unit in units) >= 3 and line[0] != "#":
            pairs = zip(columns, itertools.chain(units, itertools.repeat("")), strict=False)
            return separator, above + skipped, [c._replace(unit=c.unit or u) for c, u in pairs]
    return layout


def _wrench(columns: list[Column], choices: Choices) -> list[Column]:
    if choices.columns:
        return headings.choose(columns, choices.columns)
    if len(found := headings.wrenches(columns)) == 1:
        return found[0]
    if found:
        options = [",".join(column.heading for column in one[:3]) for one in found]
        raise BadInput(f"it has several forces. Choose one with --columns: {listed(options)}.")
    raise BadInput(
        f"no headings name a force's x, y and z. Name them with --columns. {headings.describe(columns)}"
    )


def _clock(columns: list[Column], choices: Choices) -> list[Column]:
    if choices.rate:
        return []
    if found := headings.choose(columns, choices.time) or headings.clock(columns):
        return found
    raise BadInput(
        "no heading names a time. Name its column with --time, or give the rows per second with "
        f"--rate. {headings.describe(columns)}"
    )


def _numbers(
    rows: Iterable[tuple[int, list[str]]], width: int, used: list[Column], axes: int, separator: str
) -> tuple[Array, Array, list[str]]:
    """The line and the numbers of each row that has a force and a time, and notes on the rest."""
    numbers = Numbers(used, axes)
    at, values = array("q"), array("d")
    odd: list[BadInput] = []
    for line, cells in rows:
        try:
            if len(cells) != width:
                cells = _fitted(cells, width, line, used)
            row = numbers.parse(cells, line)
        except BadInput as error:
            if not _holds_no_data(cells, used):
                odd.append(error)
            if len(odd) > FOOTER_LINES:
                raise odd[0] from None
            continue
        # Odd rows pass only at the very end: as a footer, or as a row that a crash cut short.
        if odd and all(map(math.isfinite, row)):
            raise odd[0]
        if any(map(str.strip, cells)):
            at.append(line)
            values.extend(row)
    if odd and not at:
        raise odd[0]
    notes = [f"The end is left out, because {error}" for error in odd[:1]]
    numbers.check_marks(separator)
    table = np.frombuffer(values).reshape(-1, len(used))
    valid = (np.abs(table[:, :3]) < LARGEST).all(axis=1) & np.isfinite(table[:, axes:]).all(axis=1)
    if not valid.all():
        first = at[int(valid.argmin())]
        notes.append(
            f"Rows without a force or a time, left out: {(~valid).sum()}, from line {first}."
        )
    return np.array(at)[valid], table[valid], notes


def _fitted(cells: list[str], width: int, line: int, used: list[Column]) -> list[str]:
    """Empty cells at a row's end may be added or left off."""
    if max(c.number for c in used) < len(cells) and not "".join(cells[width:]).strip():
        return cells
    hint = " With decimal commas, use ; between cells." if len(cells) > width else ""
    raise BadInput(f"line {line} has {len(cells)} cells under {width} headings.{hint}")


def _holds_no_data(cells: list[str], used: list[Column]) -> bool:
    """An empty row, a comment, or the headings once more."""
    text = "".join(cells).strip()
    return not text or text[0] == "#" or used[0].heading in filter(None, map(str.strip, cells))
