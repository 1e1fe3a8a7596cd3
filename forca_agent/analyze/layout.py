"""Finds a table's separator and its headings, among whatever else stands at the top of the file."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from forca_agent.analyze import columns as headings
from forca_agent.analyze.cells import is_number
from forca_agent.analyze.columns import Column
from forca_core.errors import BadInput

HEAD_LINES = 200
SEPARATORS = "\t;|, "
_SPACED = re.compile(r"\s+(?![(\[\s])")
Layout = tuple[str, int, list[Column]]
"""The separator, how many lines lie above the numbers, and the columns."""


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.replace('"', "").split() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return _SPACED.split(line.strip().lstrip("#%").strip())
    return next(csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True), [])


def find_layout(head: Sequence[str]) -> Layout:
    """The headings are the last line that names the wrench, since a title may name it too.

    With no such line they are the one above the first numbers.
    """
    best: Layout | None = None
    numbers: Layout | None = None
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
    if len(rows) > 1 and _are_units(rows[-1], unknown=False):
        return _with_units((separator, 0, headings.parse_headings(rows[-2])), lines[-1:])[2]
    return headings.parse_headings(rows[-1])


def _with_units(layout: Layout, between: Sequence[str]) -> Layout:
    """Some loggers put the units in a row of their own, under the headings."""
    separator, above, columns = layout
    for skipped, line in enumerate(between, 1):
        cells = line.split() if separator == " " else _cells(line, separator)
        if _are_units(cells, unknown=True):
            units = map(headings.unit_of, cells)
            pairs = zip(columns, itertools.chain(units, itertools.repeat("")), strict=False)
            return separator, above + skipped, [c._replace(unit=c.unit or u) for c, u in pairs]
    return layout


def _are_units(cells: Sequence[str], *, unknown: bool) -> bool:
    units = [headings.unit_of(cell) for cell in cells]
    if any(map(is_number, cells)) or "".join(cells).startswith("#"):
        return False
    words = sum(unit.isalpha() and unit not in ("nan", "na") for unit in units)
    return any(unit in headings.UNITS for unit in units) or (unknown and words >= 3)
