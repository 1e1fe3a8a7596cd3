"""Numbers as they are written in a table's cells."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from operator import itemgetter

from forca_agent.analyze.columns import Column
from forca_core.errors import BadInput

MISSING = {"", "na", "n/a", "null", "none", "-", "--", "?"}
_NUMBER = re.compile(r"\s*[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?")
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


class Numbers:
    """Parses the chosen cells of each row: `axes` of the wrench, then those of the time."""

    def __init__(self, columns: Sequence[Column], axes: int) -> None:
        self._columns, self._axes = columns, axes
        self._pick = itemgetter(*(column.number for column in columns))
        self._marks: dict[str, tuple[int, str]] = {}
        self._surely_decimal = False

    def parse(self, row: Sequence[str], line: int) -> list[float]:
        cells = self._pick(row)
        text = "\0".join(cells)
        try:
            values = list(map(float, text.replace(",", ".").split("\0")))
        except ValueError:
            values = [self._unusual(cell, index, line) for index, cell in enumerate(cells)]
            text = "\0".join(cells := [cell for cell in cells if is_number(cell)])
        for mark in ".,":
            if mark not in self._marks and mark in text:
                self._marks[mark] = line, next(cell for cell in cells if mark in cell)
        if not self._surely_decimal and "," in text:
            self._surely_decimal = any("," in c and not _GROUPED.fullmatch(c) for c in cells)
        return values

    def _unusual(self, cell: str, index: int, line: int) -> float:
        text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-").replace(",", ".")
        if text.casefold() in MISSING or _SPREADSHEET_ERROR.fullmatch(text):
            return math.nan
        with contextlib.suppress(ValueError):
            return float(text)
        if index >= self._axes:
            if found := _TIME_OF_DAY.fullmatch(text):
                return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])
            with contextlib.suppress(ValueError):
                moment = datetime.fromisoformat(text)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        column = self._columns[index]
        wanted = "a plain number" + (" or an ISO 8601 time" if index >= self._axes else "")
        raise BadInput(
            f"line {line} has {cell.strip()[:40]!r} under {column.heading or column.number + 1}, "
            f"which is not {wanted}."
        )

    def check_marks(self, separator: str) -> None:
        """A comma is the decimal mark, unless it might as well set off thousands."""
        if "," in self._marks and (
            "." in self._marks or not (self._surely_decimal or separator == ";")
        ):
            seen = " and ".join(f"{cell!r} in line {line}" for line, cell in self._marks.values())
            raise BadInput(
                f"its decimal mark is unclear, with {seen}. Save it with one decimal mark, and "
                "without separators for thousands."
            )
