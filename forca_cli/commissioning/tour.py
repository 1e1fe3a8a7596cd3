"""Collects a calibration's poses by a program, which is checked, approved and guarded like any other."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from forca_agent.jobs import Job, Stage
from forca_agent.recording.bag_files import read_messages
from forca_cli.commissioning.procedures import Procedure
from forca_cli.output import Printer, say
from forca_core.arms import JOINT_NAMES
from forca_core.config import CellConfig
from forca_core.doctor.samples import Samples, Shot, Stream
from forca_core.errors import BadInput, Halt
from forca_skills import images, topics, wire
from forca_skills.sample import joints_of, wrench_of

SPEED, ANGULAR_SPEED = 0.03, 0.15
"""A late command jolts a turning tool, and the guard allows for that only by the tip's speed."""
TIME_LIMIT = 900.0
EVERY = 2
"""Of the joint states, which are only averaged."""
BY_HAND = "Move the arm yourself instead, with --by-hand."
PROGRAM = '''"""Turns the tool about its tip, rests at each pose, and turns back. It touches nothing."""

from scipy.spatial.transform import Rotation

from forca import Pose

TURNS = [  # degrees about the world's x, y and z
{turns}
]


def run(robot):
    start = robot.pose
    for turn in TURNS:
        turned = Rotation.from_rotvec(turn, degrees=True) * Rotation.from_quat(start.quaternion)
        pose = Pose(start.position, turned.as_quat())
        if (robot.clearance(pose) or 0) < 0.02:
            continue
        robot.move_to(pose)
        robot.wait(0.3)
        robot.note("at rest")
        robot.wait(0.5){look}
        robot.note("measured")
    robot.move_to(start)
'''
Rows = list[tuple[float, bytes]]


def slowed(cell: CellConfig, procedure: Procedure) -> CellConfig:
    """The cell for a tour: slower, and with room for what the tool carries."""
    limits = cell.limits.model_copy(
        update={
            "speed": min(cell.limits.speed, SPEED),
            "angular_speed": min(cell.limits.angular_speed, ANGULAR_SPEED),
        }
    )
    tool = cell.tool.model_copy(update={"spheres": [*cell.tool.spheres, *procedure.carried]})
    return cell.model_copy(update={"limits": limits, "tools": cell.tools | {cell.mounted: tool}})


def program(procedure: Procedure) -> str:
    turns = "\n".join(f"    {tuple(round(angle) for angle in turn)}," for turn in procedure.turns)
    look = "".join(f'\n        robot.observe("{camera}")' for camera in procedure.cameras)
    return PROGRAM.format(turns=turns, look=look)


def tour(procedure: Procedure, stage: Stage, folder: Path, cancel: threading.Event) -> None:
    job = Job(source=program(procedure), author="library", time_limit=TIME_LIMIT, folder=folder)
    stage.prepare(cancel)
    outcome = stage.run(job, partial(_progress, Printer(as_json=False)), cancel)
    if outcome.status != "completed" or not outcome.bag:
        raise Halt(
            outcome.status, outcome.reason if cancel.is_set() else f"{outcome.reason} {BY_HAND}"
        )
    rests = list(_rests(outcome.bag, procedure))
    if left_out := len(procedure.turns) - len(rests):
        say(
            f"{left_out} poses were out of reach, or too near what the camera sees. Start from a "
            f"freer pose. If the camera's pose in the file is far off, it takes the arm for "
            f"an obstacle. {BY_HAND}"
        )
    for samples in rests:
        try:
            procedure.add(samples)
        except BadInput as flaw:
            say(f"One pose is left out. {flaw}")


def _progress(printer: Printer, phase: str, text: str) -> None:
    if phase != "rollout" or ": move " in text:
        printer.progress("calibrate", phase, text)


def _rests(bag: Path, procedure: Procedure) -> Iterator[Samples]:
    feeds = {name: topics.CAMERAS[name] for name in procedure.cameras}
    wanted = [topics.EVENTS, topics.JOINTS, topics.RAW_WRENCH]
    wanted += [topic for feed in feeds.values() for topic in (feed.jpeg, feed.info)]
    names = {topic.recorded: topic for topic in wanted}
    rows: dict[topics.Topic, Rows] = defaultdict(list)

    def keep(topic: topics.Topic, _: int, data: bytes) -> None:
        rows[topic].append((wire.stamp_ns(data) * 1e-9, data))

    read_messages(bag, lambda c: partial(keep, names[c.topic]) if c.topic in names else None)
    events = [wire.read_event(data) for _, data in rows[topics.EVENTS]]
    notes = sorted(event.time for event in events if event.kind == "note")
    for span in zip(notes[::2], notes[1::2], strict=True):
        during = {t: [row for row in rows[t] if span[0] <= row[0] <= span[1]] for t in wanted}
        yield Samples(
            _joints(during[topics.JOINTS][::EVERY]),
            _wrench(during[topics.RAW_WRENCH]),
            Stream(topics.TCP_POSE.name),
            {name: _shot(feed, during[feed.jpeg], rows[feed.info]) for name, feed in feeds.items()},
        )


def _joints(rows: Rows) -> Stream:
    stamps, values = [], []
    for stamp, data in rows:
        if joints := joints_of(wire.decode(data, topics.JOINTS.type), JOINT_NAMES):
            stamps.append(stamp)
            values.append(joints[0] + joints[1])
    return Stream(topics.JOINTS.recorded, np.array(stamps), np.array(values))


def _wrench(rows: Rows) -> Stream:
    messages = [wire.decode(data, topics.RAW_WRENCH.type) for _, data in rows]
    values = np.array([wrench_of(message) for message in messages])
    frame = messages[-1].header.frame_id if messages else ""
    return Stream(topics.RAW_WRENCH.recorded, np.array([row[0] for row in rows]), values, frame)


def _shot(feed: topics.CameraTopics, jpegs: Rows, infos: Rows) -> Shot:
    if not (jpegs and infos):
        return Shot(Stream(feed.color.name), Stream(feed.depth.name))
    (stamp, jpeg), info = jpegs[-1], infos[-1][1]
    pixels = images.to_array(wire.decode(jpeg, feed.jpeg.type).data.tobytes())
    return Shot(
        Stream(feed.color.name, np.array([stamp]), pixels),
        Stream(feed.depth.name),
        wire.read_intrinsics(info),
        wire.decode(info, feed.info.type).d.tolist(),
    )
