"""Reads a wrench log from a table of text, as loggers and spreadsheets write them."""

import csv
import itertools
import json
import math
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from forca_agent.analyze import columns as headings
from forca_agent.analyze.cells import Numbers
from forca_agent.analyze.clock import doubts, in_order, to_seconds
from forca_agent.analyze.columns import NEWTON_METRES, NEWTONS, Column
from forca_agent.analyze.layout import HEAD_LINES, find_layout, split
from forca_agent.analyze.log import Choices, WrenchLog, listed
from forca_core.errors import BadInput
from forca_core.pose import Array

HEAD_BYTES = 4096
LONGEST_LINE = 2**20
FOOTER_LINES = 10
LARGEST = 1e9
"""Newtons. Loggers mark a lost sample with a huge number."""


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
            lines = iter(lambda: file.readline(LONGEST_LINE), "")
            return _read((line.strip("\ufeff\0") for line in lines), choices)
    except csv.Error as error:
        raise BadInput(f"{path}: a quotation mark is unpaired or out of place ({error}).") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _read(lines: Iterator[str], choices: Choices) -> WrenchLog:
    head = list(itertools.islice(lines, HEAD_LINES))
    separator, above, columns = find_layout(head)
    wrench, clock = _wrench(columns, choices), _clock(columns, choices)
    rows = split(itertools.chain(head[above:], lines), separator)
    used = [*wrench, *clock]
    at, values, notes = _numbers(
        enumerate(rows, above + 1), len(columns), used, len(wrench), separator
    )
    if not len(at):
        raise BadInput("it has headings, but no row with a force.")
    if clock:
        time = to_seconds(values[:, len(wrench) :], clock[0], choices.time_unit)
        order = in_order(time, at)
        notes += doubts(time[order], clock, choices.time_unit)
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
                cells = _fitted(cells, width, line, used, separator)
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


def _fitted(
    cells: list[str], width: int, line: int, used: list[Column], separator: str
) -> list[str]:
    """Empty cells at a row's end may be added or left off. Between spaces, any cell may be the lost one."""
    reaches = separator != " " and max(column.number for column in used) < len(cells)
    if reaches and not "".join(cells[width:]).strip():
        return cells
    hint = " With decimal commas, use ; between cells." if len(cells) > width else ""
    raise BadInput(f"line {line} has {len(cells)} cells under {width} headings.{hint}")


def _holds_no_data(cells: list[str], used: list[Column]) -> bool:
    """An empty row, a comment, or the headings once more."""
    text = "".join(cells).strip()
    return not text or text[0] == "#" or used[0].heading in filter(None, map(str.strip, cells))
