"""Tells from a table's headings which columns hold the time and the wrench, and in what units."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from forca_agent.analyze.log import listed
from forca_core.errors import BadInput

_POUND = 4.4482216152605
SECONDS = {
    name: scale
    for names, scale in {
        "s sec secs second seconds": 1.0,
        "ms msec millis millisecond milliseconds": 1e-3,
        "us usec micros microsecond microseconds": 1e-6,
        "ns nsec nanos nanosecond nanoseconds": 1e-9,
        "min minutes": 60.0,
    }.items()
    for name in names.split()
}
NEWTONS = {"n": 1.0, "newton": 1.0, "newtons": 1.0, "kn": 1e3, "mn": 1e-3, "kgf": 9.80665}
NEWTONS |= dict.fromkeys(("lbf", "lb", "lbs"), _POUND)
NEWTON_METRES = {"nm": 1.0, "nmm": 1e-3, "mnm": 1e-3, "ncm": 1e-2, "knm": 1e3}
NEWTON_METRES |= {"lbfin": 0.0254 * _POUND, "lbfft": 0.3048 * _POUND}
UNITS = SECONDS | NEWTONS | NEWTON_METRES

_BRACKETED = re.compile(r"[(\[]\s*([^\d)\]][^)\]]*)[)\]]\s*$")
_AXIS = re.compile(
    r"(?P<before>.*_)?(?P<what>forces?|f|wrench|ft|torques?|moments?|tau|t|m)"
    r"_?(?P<axis>[xyz0-5])(?P<after>_.*)?"
)
_AXIS_FIRST = re.compile(r"(^|_)([xyz])_(force|torque)(?=$|_)")
_FORCES = ("force", "forces", "f", "wrench", "ft")
_TIME = re.compile(r"(.*_)?(time|timestamp|stamp|datetime|elapsed|zeit)(_.*)?|t|ts")
_STAMP_PARTS = re.compile(r"(.*_)?secs?"), re.compile(r"(.*_)?(nanosec|nsecs?)")


class Column(NamedTuple):
    number: int
    heading: str
    name: str
    """In lower case, with `_` between its words, and without its unit."""
    unit: str


def _lower(text: str) -> str:
    """In a Windows code page, the micro sign reaches us as a replacement character."""
    return re.sub("[\u03bc\ufffd](?=s)", "u", text.casefold())


def unit_of(text: str) -> str:
    return re.sub(r"[\W_]", "", _lower(text))


def parse_headings(cells: Sequence[str]) -> list[Column]:
    columns = []
    for number, cell in enumerate(cells):
        heading = unicodedata.normalize("NFKC", cell).strip("#% \t\xa0\ufeff")
        bracketed = _BRACKETED.search(heading)
        words = re.findall(r"[^\W_]+", _lower(_BRACKETED.sub("", heading)))
        unit = unit_of(bracketed[1]) if bracketed else ""
        if not unit and len(words) > 1 and words[-1] in UNITS:
            # In stamp.sec and stamp.nanosec it is part of the name too.
            unit = words[-1] if words[-2] == "stamp" else words.pop()
        columns.append(Column(number, heading, "_".join(words), unit))
    return columns


def wrenches(columns: Sequence[Column]) -> list[list[Column]]:
    """Each set of three forces, followed by its three torques if it has them."""
    groups: dict[tuple[str, str, int], dict[int, Column]] = {}
    for column in columns:
        if found := _AXIS.fullmatch(_AXIS_FIRST.sub(r"\1\3_\2", column.name)):
            axis = "xyz".index(found["axis"]) if found["axis"] in "xyz" else int(found["axis"])
            slot = axis if found["what"] in _FORCES else axis + 3
            label = found["before"] or "", found["after"] or ""
            repeat = sum(slot in slots for key, slots in groups.items() if key[:2] == label)
            groups.setdefault((*label, repeat), {})[slot] = column
    return [
        [slots[slot] for slot in range(6 if slots.keys() >= {3, 4, 5} else 3)]
        for slots in groups.values()
        if slots.keys() >= {0, 1, 2}
    ]


def clock(columns: Sequence[Column]) -> list[Column]:
    """The time's column, or those of its seconds and nanoseconds, or none."""
    parts = [next((c for c in columns if part.fullmatch(c.name)), None) for part in _STAMP_PARTS]
    if parts[0] and parts[1]:
        return [parts[0], parts[1]]
    named = [c for c in columns if _TIME.fullmatch(c.name) or c.name in SECONDS]
    # A time that only begins or ends a longer name may well be another's, such as a cycle's.
    named.sort(key=lambda c: not (c.name in ("t", "time", "timestamp") or c.unit in SECONDS))
    return [c._replace(unit=c.unit or c.name) if c.name in SECONDS else c for c in named[:1]]


def named(columns: Sequence[Column], name: str) -> list[Column]:
    """By heading, else by number, counted from 1."""
    wanted = parse_headings([name])[0]
    return (
        [c for c in columns if c.heading == wanted.heading]
        or [c for c in columns if c.name == wanted.name]
        or [c for c in columns if str(c.number + 1) == wanted.name]
    )


def choose(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    for name in names:
        if len(found := named(columns, name)) != 1:
            problem = "several columns" if found else "no column"
            raise BadInput(f"it has {problem} {name!r}. {describe(columns)}")
    return [named(columns, name)[0] for name in names]


def describe(columns: Sequence[Column]) -> str:
    if not any(column.heading for column in columns):
        return f"Its {len(columns)} columns have no headings, so give their numbers, from 1."
    return f"Its columns: {listed([f'{c.number + 1} {c.heading}' for c in columns], 40)}."
