"""Finds the wrench in someone else's bag: a topic of its own, or a field of a larger message."""

import struct
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from pathlib import Path

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from forca_agent.analyze.log import WrenchLog, listed
from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.channel import Channel, Sink
from forca_core.errors import BadInput
from forca_skills import topics, wire

WRENCH = "geometry_msgs/msg/Wrench"
STAMPED = "geometry_msgs/msg/WrenchStamped"
AXES = [f"{part}.{axis}" for part in ("force", "torque") for axis in "xyz"]


class OurBag(Exception):
    """The bag is a rollout's, and `read_bag` knows more about it."""


def read_wrench_topic(path: Path, topic: str | None) -> WrenchLog:
    series: dict[str, _Series] = {}
    others: Counter[str] = Counter()

    def subscribe(channel: Channel) -> Sink | None:
        if not topic and channel.topic in (topics.SOURCE.recorded, topics.EVENTS.recorded):
            raise OurBag
        store, fields = _wrenches_in(channel)
        mine = []
        for field in fields:
            name = channel.topic if len(fields) == 1 else f"{channel.topic}:{field}"
            found = series.setdefault(name, _Series(store, channel.type, field))
            mine += [found] if not topic or name.lstrip("/") == topic.lstrip("/") else []
        encoding = "" if channel.encoding == "cdr" else f" as {channel.encoding}, not CDR"
        others[label := f"{channel.topic} ({channel.type}{encoding})"] += 0

        def take(ns: int, data: bytes) -> None:
            others[label] += 1
            for one in mine:
                one.add(ns, data)

        return take

    flaws = read_messages(path, subscribe)
    filled = {name: one for name, one in series.items() if one.times}
    if len(filled) == 1:
        [(name, one)] = filled.items()
        return one.log(name, flaws)
    if filled:
        choices = [f"{name} ({len(one.times)} messages)" for name, one in filled.items()]
        problem = f"has several wrenches. Choose one with --topic: {listed(choices, 40)}"
    elif topic and series:
        problem = f"has no readable wrench on {topic}. Its wrenches: {listed(list(series), 40)}"
    else:
        what = "holds no readable wrench (geometry_msgs/Wrench or WrenchStamped)"
        contents = [f"{count} on {label}" for label, count in others.items()]
        problem = f"{what}. It has {others.total()} messages" + (
            f": {listed(contents, 40)}" if contents else ""
        )
    raise BadInput(" ".join([f"{path} {problem}.", *flaws]))


@cache
def _wrenches_in(channel: Channel) -> tuple[Typestore, list[str]]:
    store = wire.typestore()
    if channel.encoding != "cdr":
        return store, []
    if channel.type not in (WRENCH, STAMPED) and "Wrench" in channel.definition:
        store = get_typestore(Stores.EMPTY)
        try:
            if channel.definition_format == "ros2msg":
                store.register(get_types_from_msg(channel.definition, channel.type))
            else:
                for part in channel.definition.split("=" * 80 + "\n")[1:]:
                    store.register(get_types_from_idl(part.partition("\n")[2]))
        except TypesysError:
            return store, []
    return store, [".".join(field) for field in _fields(store, channel.type)]


def _fields(store: Typestore, type_name: str) -> Iterator[list[str]]:
    if type_name == WRENCH:
        yield []
    elif type_name in store.fielddefs:
        for name, (node, inner) in store.fielddefs[type_name][1]:
            if node == Nodetype.NAME:
                yield from ([name, *rest] for rest in _fields(store, str(inner)))


class _Series:
    def __init__(self, store: Typestore, type_name: str, field: str) -> None:
        self._decode, self._type = store.deserialize_cdr, type_name
        self._numbers = attrgetter(*(f"{field}.{axis}".lstrip(".") for axis in AXES))
        first = store.fielddefs[type_name][1][0]
        self._stamped = first[1] == (Nodetype.NAME, "std_msgs/msg/Header")
        self.times, self._stamps, self._values = array("q"), array("q"), array("d")
        self._unreadable = 0

    def add(self, ns: int, data: bytes) -> None:
        try:
            message = self._decode(data, self._type)
        except (SerdeError, struct.error, ValueError, IndexError, AssertionError):
            self._unreadable += 1
            return
        self._values.extend(self._numbers(message))
        self.times.append(ns)
        if self._stamped:
            stamp = message.header.stamp  # type: ignore[attr-defined]
            self._stamps.append(stamp.sec * 1_000_000_000 + stamp.nanosec)

    def log(self, name: str, flaws: list[str]) -> WrenchLog:
        """A recorder receives in bursts, so the sensor's own stamps are better, if they advance."""
        steps = np.diff(stamps := np.array(self._stamps))
        advancing = len(steps) and stamps.min() > 0 and steps.min() >= 0 and np.median(steps) > 0
        ns, wrench = np.array(stamps if advancing else self.times), np.array(self._values)
        wrench = wrench.reshape(-1, 6)
        order = np.argsort(ns, kind="stable")
        order = order[np.isfinite(wrench[order, :3]).all(axis=1)]
        if not len(order):
            raise BadInput(f"Every force on {name} is NaN or infinite.")
        notes = list(flaws)
        if left_out := self._unreadable + len(ns) - len(order):
            notes.append(f"Messages left out, as they hold no valid force: {left_out}.")
        time = (ns[order] - ns[order[0]]) * 1e-9
        return WrenchLog(time, wrench[order, :3], wrench[order, 3:], name, notes, bool(flaws))
