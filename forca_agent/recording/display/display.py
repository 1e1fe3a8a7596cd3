"""Decides what is drawn when."""

from collections import deque
from collections.abc import Callable

from forca_agent.recording.display import messages, tip
from forca_agent.recording.display import topics as drawn
from forca_agent.recording.display.robot import FIGURES
from forca_agent.recording.display.scene import Looks
from forca_agent.recording.display.tree import Tree
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.pose import Pose
from forca_core.state import Event, State
from forca_skills import topics, wire

SAMPLE_NS = 50_000_000
TRAIL_NS = 200_000_000
LOOK_NS = 100_000_000
"""How long a look waits for the messages that belong to it."""
REMEMBERED_SAMPLES = 600
FINGER_STEP = 0.0005
CAMERAS = {drawn.SCENE: topics.CAMERAS["fixed"], drawn.WRIST_SCENE: topics.CAMERAS["wrist"]}


class Display:
    def __init__(self, config: CellConfig, write: drawn.Write, ns: int) -> None:
        self._config, self._write = config, write
        self.tree = Tree(write, ns)
        self._figure = FIGURES[config.body](config)
        self._trail = tip.Trail()
        self._looks = {topic: Looks(config.workspace) for topic in CAMERAS}
        self._samples: deque[State] = deque(maxlen=REMEMBERED_SAMPLES)
        self._body_from: int | None = None
        self._trail_due = 0
        self._arrow_shown = True
        self._width = 0.0
        self._holding: bool | None = None

    def listeners(self) -> dict[str, Callable[[int, bytes], None]]:
        """What to call with each message of a recorded topic.

        Kept here, they would make a cycle, and each bag's images would outlive it by minutes.
        """
        listeners: dict[str, Callable[[int, bytes], None]] = {
            topics.TF.recorded: self.tree.add_moving,
            topics.FINGERS.recorded: self._fingers,
        }
        for topic, feed in CAMERAS.items():
            looks = self._looks[topic]
            listeners[feed.depth_png.recorded] = looks.add_depth
            listeners[feed.jpeg.recorded] = looks.add_color
            listeners[feed.info.recorded] = looks.add_info
        return listeners

    def begin_at(self, ns: int) -> None:
        """The time of the bag's first message, which a late image can move back."""
        self.tree.hold_from(ns)
        if ns != self._body_from:
            self._body_from = ns
            self._write(drawn.ROBOT, ns, self._figure.body(ns))

    def sample(self, ns: int, state: State, strongest: State) -> None:
        """`strongest` has the largest force since the last sample: a knock is over in less."""
        self._samples.append(state)
        self._arrow(ns, strongest)
        self._trail.add(state.position, state.in_contact)
        if self._trail.grown and ns >= self._trail_due:
            self._trail_due = ns + TRAIL_NS
            self._write(drawn.ACTUAL_PATH, ns, self._trail.draw(ns))
        self._scenes(ns - LOOK_NS)

    def event(self, ns: int, event: Event) -> None:
        if event.kind == "path":
            self._write(drawn.PLANNED_PATH, ns, tip.planned(ns, event.text))
        else:
            self._write(drawn.LOG, ns, messages.log(ns, event))

    def end_at(self, ns: int) -> None:
        self.tree.hold_until(ns)
        if self._trail.grown:
            self._write(drawn.ACTUAL_PATH, ns, self._trail.draw(ns))
        if self._samples:
            self._scenes(ns)

    def _fingers(self, ns: int, data: bytes) -> None:
        grasp = wire.read_fingers(data)
        if abs(grasp.width - self._width) > FINGER_STEP or grasp.holding != self._holding:
            self._width, self._holding = grasp.width, grasp.holding
            self._write(drawn.FINGERS, ns, self._figure.fingers(ns, grasp.width, grasp.holding))

    def _arrow(self, ns: int, state: State) -> None:
        shown = vec.norm(state.force) > self._config.sensor.touch_force
        if shown or self._arrow_shown:
            self._arrow_shown = shown
            self._write(drawn.FORCE, ns, tip.arrow(ns, state, visible=shown))

    def _scenes(self, before_ns: int) -> None:
        for topic, looks in self._looks.items():
            while look := looks.take(before_ns):
                ns, depth = look
                state = self._sample_near(ns)
                if camera := self._pose_of(looks.frame, state):
                    robot = self._figure.outline(state, self._width)
                    self._write(topic, ns, looks.cloud(ns, depth, camera, robot))

    def _sample_near(self, ns: int) -> State:
        return min(self._samples, key=lambda state: abs(state.time - ns * 1e-9))

    def _pose_of(self, frame: str, state: State) -> Pose | None:
        flange = vec.add_scaled(state.position, state.rotation[2], -self._config.tool.length)
        anchors = {wire.WORLD: (vec.ZERO, vec.IDENTITY), "tool0": (flange, state.rotation)}
        found = self.tree.locate(frame, anchors)
        return Pose(found[0], vec.to_quaternion(found[1])) if found else None
