"""Plans a program's moves round its surroundings, and looks ahead where the robot must."""

import json
import math
from itertools import pairwise

import numpy as np

from forca_agent.planners import planner_for
from forca_agent.senses import Senses
from forca_core import vec
from forca_core.cell import Body
from forca_core.config import CellConfig
from forca_core.control.bodies import CONTROL
from forca_core.control.drive import Drive
from forca_core.errors import OutOfBounds, Rejected
from forca_core.goals import Arrived, Move, Travel
from forca_core.kinematics import Frame
from forca_core.load import without_weight
from forca_core.planning.clearance import Clearance, Obstacles
from forca_core.planning.route import Detour, check_straight, detour
from forca_core.planning.scouting import PATCH, Scout
from forca_core.planning.search import Planner
from forca_core.pose import Array
from forca_core.skills.move import destination
from forca_core.state import State
from forca_core.vision.airspace import Airspace
from forca_core.vision.surroundings import Surroundings

SHORTEST_CHECKED = 0.002
SHORTEST_DETOUR = 0.02
HALF_TURN = 3.1
MAX_SCOUTING = 14
UNDECLARED_LOAD = [(0.0, 0.0, 0.0, 0.05)]


class Motion:
    def __init__(
        self, config: CellConfig, body: Body, surroundings: Surroundings, senses: Senses
    ) -> None:
        self._config, self._body = config, body
        self._surroundings, self._senses = surroundings, senses
        self._obstacles = Obstacles(surroundings)
        self.disturbed = False
        """The tool may have moved things since the last look that shows them all."""

    def felt(self, state: State) -> State:
        load = self._surroundings.load
        return without_weight(state, load, self._config) if load.weight else state

    def move(self, goal: Move, line: int) -> Arrived:
        drive = self._drive()
        target, way = destination(goal, drive), None
        turn = vec.turn_between(drive.rotation, target[1])
        travel = math.dist(drive.position, target[0]) + vec.norm(turn) * self._config.tool.length
        straight = goal.relative or travel < SHORTEST_DETOUR
        if not goal.max_force and travel > SHORTEST_CHECKED:
            way = self._way(drive, target, straight=straight)
        if isinstance(airspace := self._surroundings, Airspace) and travel > SHORTEST_CHECKED:
            before, stay = drive, straight or bool(goal.max_force)
            drive, way = self._scout(airspace, drive, target, way, line, stay=stay)
            if drive is not before:
                goal = _move_to(target, goal.speed).model_copy(update={"max_force": goal.max_force})
                turn = vec.turn_between(drive.rotation, target[1])
        frames = [*way.before, *way.path, *way.after] if way else []
        points = [drive.position, *(position for position, _ in frames), target[0]]
        self._body.log("path", json.dumps(np.round(points, 4).tolist()), line)
        if way:
            length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
            self._body.log("detour", f"{length:.2f} m, since the straight line is not free", line)
            self._take(way, goal)
            goal = _move_to(target, goal.speed)
        elif vec.norm(turn) > HALF_TURN:
            # Noise could send the controller the other way round than the one that was checked.
            facing = vec.compose(vec.from_rotvec(vec.scale(turn, 0.5)), drive.rotation)
            drive.line(*target)
            halfway = _move_to((vec.lerp(drive.position, target[0], 0.5), facing), goal.speed)
            self._body.move(halfway.model_copy(update={"max_force": goal.max_force}))
            goal = goal.model_copy(update={"position": target[0], "relative": False})
        self.disturbed |= bool(goal.max_force)
        return self._body.move(goal)

    def clearance(self, goal: Move) -> dict[str, float | None]:
        target, clearance = (goal.position, vec.from_quaternion(goal.quaternion)), self.surveyed()
        joints = clearance.space.reach(self._body.sense().joints, target)
        if joints is None or self._config.workspace.excess(goal.position) > 0:
            return {"clearance": None}
        return {"clearance": float(clearance.of([joints])[0])}

    def _way(self, drive: Drive, target: Frame, *, straight: bool) -> Detour | None:
        def decide(planner: Planner) -> Detour | None:
            if not straight:
                return detour(drive, target, self.surveyed(), planner)
            check_straight(drive.line(*target), self.surveyed())
            return None

        # No path is planned, or refused, for things that may no longer be there.
        if self.disturbed:
            try:
                return decide(_needed)
            except OutOfBounds:
                raise
            except (Rejected, _Needed):
                self._senses.look(self._config.cameras[0])
                self.disturbed = False
        return decide(planner_for(self._config, self._body.raise_if_halted))

    def _scout(
        self,
        airspace: Airspace,
        drive: Drive,
        target: Frame,
        way: Detour | None,
        line: int,
        *,
        stay: bool,
    ) -> tuple[Drive, Detour | None]:
        """Look, and plan again, until the whole way has been seen. With `stay`, it starts from here."""
        body = self._body
        scout = Scout(airspace, may_fly=not stay, loaded=body.fingers().holding)
        looks = 0
        while True:
            clearance = self.surveyed()
            spot = scout.blind_spot(_joints_along(drive, way, target, clearance), clearance)
            if spot is None:
                return drive, way
            if (looks := looks + 1) > MAX_SCOUTING:
                break
            touching = self.felt(body.sense()).in_contact
            if (
                not touching
                and (path := scout.way_to_see(spot, drive.joints, clearance)) is not None
            ):
                body.log("scout", f"looking at {vec.show(spot)}, which the way leads through", line)
                frames = [clearance.chain.frames(joints)[-1] for joints in path.tolist()]
                body.travel(_along(frames, 0.0))
                self._senses.look(self._config.cameras[0])
                if stay:
                    body.travel(_along(frames[::-1], 0.0))
                drive = self._drive()
            elif stay or not airspace.give_up(spot, PATCH):
                break
            way = None if stay else self._way(drive, target, straight=False)
        raise Rejected(
            f"The rotors would enter space at {vec.show(spot)} that the camera has not seen, and no "
            "way to look there was found. Look there first, from further off and with empty fingers."
        )

    def _take(self, way: Detour, goal: Move) -> None:
        for frame in way.before:
            self._body.move(_move_to(frame, goal.speed))
        self._body.travel(_along(way.path, goal.speed))
        for frame in way.after:
            self._body.move(_move_to(frame, goal.speed))

    def surveyed(self) -> Clearance:
        """The robot as it is now, among all that is known."""
        surroundings, fingers = self._surroundings, self._body.fingers()
        if self._obstacles.rows is not surroundings.obstacles:
            self._obstacles = Obstacles(surroundings)
        carried = surroundings.load.spheres or (UNDECLARED_LOAD if fingers.holding else [])
        return Clearance(self._config, self._obstacles, fingers.width, carried)

    def _drive(self) -> Drive:
        return CONTROL[self._config.body].drive(self._config, self._body.sense().joints)


def _joints_along(drive: Drive, way: Detour | None, target: Frame, clearance: Clearance) -> Array:
    if way is None:
        return np.array(drive.line(*target))
    joints, solved = drive.joints, []
    for frame in (*way.before, *way.path[::2], way.path[-1], *way.after, target):
        solved.append(joints := clearance.chain.solve(joints, *frame) or joints)
    corners = pairwise([drive.joints, *solved])
    return np.vstack([clearance.space.between(a, b, 0.04)[:-1] for a, b in corners] + [[joints]])


class _Needed(Exception):
    pass


def _needed(*_: object, **__: object) -> None:
    raise _Needed


def _along(path: list[Frame], speed: float) -> Travel:
    poses = [value for position, R in path for value in (*position, *vec.to_quaternion(R))]
    return Travel(poses=poses, speed=speed)


def _move_to(frame: Frame, speed: float) -> Move:
    return Move(position=frame[0], quaternion=vec.to_quaternion(frame[1]), turn=True, speed=speed)
