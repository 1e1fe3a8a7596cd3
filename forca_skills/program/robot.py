"""The `robot` that a program is given. Its docstrings are the reference that the model reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, Pose, numbers
from forca_skills.program.channel import plain
from forca_skills.program.link import Link
from forca_skills.program.readings import Blow, Contact, Grasp, Proposal, Tick, felt
from forca_skills.program.scene import Scene, Thing


class Gripper:
    """`robot.gripper`. Both fingers move together about the tip, and the arm does not give way:

    closing on a fixed thing that is off centre loads the arm with up to twice `force`.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._force = 10.0

    def open(self, width: float = 0.11, speed: float = 0.1) -> Grasp:
        """Move the fingers to `width`, at most 0.11 m."""
        # Dropping the force first would let a loaded handle jump in the fingers.
        force, self._force = self._force, 10.0
        return self._grip(width, force, speed)

    def close(self, force: float = 20.0, speed: float = 0.05) -> Grasp:
        """Close, and keep pressing with `force` on each finger (2.5 to 40 N)."""
        grasp = self._grip(0.0, force, speed)
        self._force = max(10.0, force) if grasp.holding else 10.0
        return grasp

    @property
    def width(self) -> float:
        return Grasp(**self._link.ask("fingers")).width

    @property
    def holding(self) -> bool:
        return Grasp(**self._link.ask("fingers")).holding

    def _grip(self, width: float, force: float, speed: float) -> Grasp:
        goal = {"width": float(width), "force": float(force), "speed": float(speed)}
        return Grasp(**self._link.ask("grip", goal=goal))


class Robot:
    """Units are SI. Vectors are in `world` (z up), and positions are those of the tool's tip.

    Every call returns when its motion is over.
    """

    gripper: Gripper
    memory: dict[str, Any]
    """JSON data that lasts from one rollout of a run to the next."""

    def __init__(self, link: Link, memory: dict[str, Any]) -> None:
        self._link = link
        self.gripper = Gripper(link)
        self.memory = memory

    @property
    def time(self) -> float:
        """Seconds since the rollout began. Use this and `wait`, not the `time` module."""
        return float(self._link.ask("sense")["time"])

    @property
    def position(self) -> Array:
        return self.pose.position

    @property
    def pose(self) -> Pose:
        return Tick(self._link.ask("sense"), 0.0).pose

    @property
    def force(self) -> Array:
        """What the tool exerts, without its own weight; noise is about 0.15 N."""
        return np.array(felt(self._link.ask("sense"), "force"))

    @property
    def torque(self) -> Array:
        """What the tool exerts, about its tip."""
        return np.array(felt(self._link.ask("sense"), "torque"))

    @property
    def base(self) -> Pose:
        """Of the robot's base: x forward, z up."""
        base = self._link.ask("base")
        return Pose(base["position"], base["quaternion"])

    @property
    def precision(self) -> float:
        """Metres within which a move ends at its goal."""
        return float(self._link.ask("precision")["precision"])

    @property
    def thrust(self) -> float:
        """The share of its thrust that the busiest rotor gives.

        It grows in step with a load once that outweighs the battery's balance: with the tool
        pointing down, from about 0.4 kg. It is higher while speeding up or braking.
        """
        return float(felt(self._link.ask("sense"), "thrust"))

    def observe(self, camera: str | None = None) -> Scene:
        """Look with the "fixed" camera, if there is one, or the "wrist" camera.

        Neither has depth nearer than 0.34 m. The guard slows the tool near all that they have seen.
        """
        return Scene(self._link.ask("observe", goal={"camera": camera}), self._link)

    def view(self, question: str, camera: str = "wrist") -> Scene:
        """In a diagnostic: look, and get the picture back with the `question` that it is to answer."""
        if not str(question).strip():
            raise ValueError("A view needs the question that its picture is to answer.")
        goal = {"camera": camera, "question": plain(str(question))}
        return Scene(self._link.ask("observe", goal=goal), self._link)

    @property
    def wrist_camera(self) -> Pose | None:
        """Its pose in the tool's own frame, measured from the tip; None if there is none."""
        mount = self._link.ask("wrist_camera")["pose"]
        return Pose(*mount) if mount else None

    def clearance(self, pose: Pose | ArrayLike) -> float | None:
        """At `pose`, the robot's distance (up to 0.07 m) from all that was seen or lies hidden.

        It counts the arm and its load. Negative if they overlap; None if `pose` is out of reach.
        """
        pose = pose if isinstance(pose, Pose) else Pose(pose, self.pose.quaternion)
        clearance: float | None = self._link.ask("clearance", goal=_pose_fields(pose))["clearance"]
        return clearance

    def grasps(self, thing: Thing, approach: ArrayLike = (0, 0, -1)) -> list[Proposal]:
        """Ways to grasp `thing` along `approach`, the best first by quality, clearance and reach."""
        goal = {"key": _key(thing), "approach": numbers(approach, "approach").tolist()}
        found = self._link.ask("grasps", goal=goal)["grasps"]
        return [Proposal(Pose(*fields.pop("frame")), **fields) for fields in found]

    def carry(self, thing: Thing) -> None:
        """Say that the fingers have just closed on `thing`. Until they open, paths leave room for it."""
        self._link.ask("carry", goal={"key": _key(thing)})

    def weigh(self) -> float:
        """The kilograms that hang in the fingers. Until they open, forces leave that weight out."""
        return float(self._link.ask("weigh")["mass"])

    def move_to(
        self, pose: Pose | ArrayLike, speed: float | None = None, max_force: float | None = None
    ) -> None:
        """Move to a `Pose`, or to a position with the present orientation.

        It goes straight, unless something seen stands in the way: then it plans a path round.
        A start or end among things is your own choice, so approach them from a clear pose.
        Unexpected contact stops the rollout. To push or pull, give the `max_force` to stop at;
        such a move is always straight.
        """
        if not isinstance(pose, Pose):
            self._move(speed, max_force, position=numbers(pose, "pose").tolist())
            return
        self._move(speed, max_force, **_pose_fields(pose), turn=True)

    def move_by(
        self, offset: ArrayLike, speed: float | None = None, max_force: float | None = None
    ) -> None:
        """Like `move_to`, but always straight, by (dx, dy, dz) in `world`."""
        self._move(speed, max_force, position=numbers(offset, "offset").tolist(), relative=True)

    def probe(
        self, direction: ArrayLike, distance: float, force: float = 3.0, speed: float | None = None
    ) -> Contact:
        """Advance by at most `distance`, until the tool presses with `force`, and stay in contact.

        It finds the surface to about `precision`. `speed` is at most the cell's approach speed.
        """
        goal = {
            "direction": numbers(direction, "direction").tolist(),
            "distance": float(distance),
            "force": float(force),
            "speed": _optional(speed, "speed"),
        }
        touch = self._link.ask("probe", goal=goal)
        position, exerted = np.array(touch["position"]), np.array(touch["force"])
        return Contact(touch["touched"], position, touch["stiffness"], exerted)

    def strike(self, direction: ArrayLike, speed: float, distance: float) -> Blow:
        """Hit something `distance` ahead of the tool at `speed`, and brake. Only some cells allow it.

        It needs a run-up of speed²/12 + 0.05 speed, and runs on by about speed²/20 + 0.04 speed.
        Nothing slows it near obstacles. Strike only things that are free to move.
        """
        goal = {"speed": float(speed), "distance": float(distance)}
        return Blow(
            **self._link.ask(
                "strike", goal=goal | {"direction": numbers(direction, "direction").tolist()}
            )
        )

    def servo(self, rate: float = 100) -> Iterator[Tick]:
        """Your own control loop, at 10 to 500 Hz: read each `Tick`, command it, `break` to end.

        The arm answers about 35 ms late. After the loop it holds its position, and any load.
        """
        goal = {"rate": float(rate)}
        state = self._link.ask("servo", goal=goal, setpoint=None)
        started = state["time"]
        try:
            while "cut" not in state:
                tick = Tick(state, started)
                yield tick
                state = self._link.ask("servo", goal=goal, setpoint=tick._setpoint)
        except GeneratorExit:
            self._link.tell("end_servo")

    def wait(self, seconds: float) -> None:
        """Hold still."""
        self._link.ask("wait", seconds=float(seconds))

    def zero(self) -> None:
        """Zero the force sensor, at rest and clear of everything. Each reset does this too."""
        self._link.ask("zero")

    def limit(
        self, force: float | None = None, torque: float | None = None, speed: float | None = None
    ) -> None:
        """Tighten the guard's limits for the rest of the rollout. They cannot be raised."""
        wishes = {"force": force, "torque": torque, "speed": speed}
        self._link.ask("tighten", goal={name: _optional(v, name) for name, v in wishes.items()})

    def note(self, text: str, /, **values: Any) -> None:
        """Put a remark, with any values, on the rollout's timeline. `print` works too."""
        self._link.tell("note", text=plain(str(text)), values=plain(values))

    def score(self, value: float) -> None:
        """Say how well this rollout went, by your own measure; higher is better. For the tuner."""
        self._link.tell("score", text="", values={"value": float(numbers([value], "score", 1)[0])})

    def _move(self, speed: float | None, max_force: float | None, **goal: Any) -> None:
        goal |= {"speed": _optional(speed, "speed"), "max_force": _optional(max_force, "max_force")}
        self._link.ask("move", goal=goal)


def _pose_fields(pose: Pose) -> dict[str, Any]:
    return {
        "position": numbers(pose.position, "pose.position").tolist(),
        "quaternion": numbers(pose.quaternion, "pose.quaternion", 4).tolist(),
    }


def _key(thing: Thing) -> int:
    if not isinstance(thing, Thing):
        raise TypeError(
            f"A Thing is needed, from scene.things or scene.segment, not a {type(thing).__name__}."
        )
    return thing._key


def _optional(value: float | None, name: str) -> float:
    if value is None:
        return 0.0
    if not float(value) > 0:
        raise ValueError(f"{name} must be a positive number, not {value}.")
    return float(value)
