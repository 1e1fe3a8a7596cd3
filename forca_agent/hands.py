"""Proposes a program's grasps, and keeps track of what the fingers carry."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from forca_agent.motion import Motion
from forca_agent.senses import Senses
from forca_core import vec
from forca_core.cell import Body
from forca_core.config import CellConfig, Direction, Strict
from forca_core.errors import Rejected
from forca_core.goals import Grasp, Grip
from forca_core.kinematics import Frame
from forca_core.load import weighed
from forca_core.monitor import GRAVITY
from forca_core.planning.grasps import completed, propose
from forca_core.vision.surroundings import Surroundings, inside

NEIGHBOURHOOD = 0.35
SAME_SURFACE = 0.012
GRASP_ERROR = 0.012
LARGEST_LOAD = 0.4
WEIGHINGS, WEIGHING_GAP, SETTLING = 15, 0.02, 0.2


class Held(Strict):
    key: int


class GraspQuery(Held):
    approach: Direction


class Hands:
    def __init__(
        self,
        config: CellConfig,
        body: Body,
        surroundings: Surroundings,
        senses: Senses,
        motion: Motion,
    ) -> None:
        self._config, self._body, self._surroundings = config, body, surroundings
        self._senses, self._motion = senses, motion
        self._closed_at: vec.Vec | None = None
        if not body.fingers().holding:
            surroundings.release(self._tip())
        senses.tell_guard()

    def grip(self, goal: Grip) -> Grasp:
        held = self._body.fingers().holding
        grasp, self._motion.disturbed = self._body.grip(goal), True
        if not held:
            self._closed_at = self._tip()[0]
        load = self._surroundings.load
        if not grasp.holding and (load.spheres or load.weight):
            self._surroundings.release(self._tip())
            self._senses.tell_guard()
        return grasp

    def carry(self, held: Held) -> None:
        """The thing leaves the guard's map, so it must be the very one that the fingers have met."""
        points, box, _ = self._senses.thing(held.key)
        tip, fingers = self._tip(), self._body.fingers()
        if not fingers.holding:
            raise Rejected("The fingers hold nothing. Close them on the thing first.")
        root, end, radius = self._config.tool.fingers
        x, y, z = ((completed(points, box) - tip[0]) @ np.array(tip[1]).T).T
        between = (
            (np.abs(x) < fingers.width / 2 + GRASP_ERROR)
            & (np.abs(y) < radius + GRASP_ERROR)
            & (z > root)
            & (z < end + GRASP_ERROR)
        )
        just_closed = (
            self._closed_at is not None and math.dist(self._closed_at, tip[0]) < GRASP_ERROR
        )
        if not (just_closed and between.any()) or box.size.max() > LARGEST_LOAD:
            raise Rejected(
                f"That thing is not between the fingers, or is larger than {LARGEST_LOAD} m. "
                "Call carry once, right after closing, before anything moves."
            )
        self._closed_at = None
        self._surroundings.take(box, tip)
        self._senses.tell_guard()

    def weigh(self) -> dict[str, float]:
        body, states = self._body, []
        body.wait(SETTLING)
        for _ in range(WEIGHINGS):
            body.wait(WEIGHING_GAP)
            states.append(body.sense())
        if not body.fingers().holding:
            raise Rejected("The fingers hold nothing, so there is nothing to weigh.")
        self._surroundings.load = load = weighed(self._surroundings.load, states)
        self._senses.tell_guard()
        return {"mass": load.weight / GRAVITY}

    def grasps(self, query: GraspQuery) -> dict[str, Any]:
        points, box, around = self._senses.thing(query.key)
        around, known = (
            each[np.linalg.norm(each - box.centre, axis=1) < NEIGHBOURHOOD]
            for each in (around, self._surroundings.obstacles[:, :3])
        )
        # Where two cameras saw one surface, only the look that placed the thing places it rightly beside it.
        # A robot that roams has also seen it from afar, and from a place that it knew less well.
        clearance = self._motion.surveyed()
        slack = clearance.space.slack
        same = SAME_SURFACE + 3 * slack
        unseen = np.isinf(KDTree(around).query(known, distance_upper_bound=same)[0])
        others = np.vstack([around, known[unseen]])
        others = others[~inside(others, box._replace(size=np.add(box.size, (slack, slack, 0))))]
        approach, joints = np.array(vec.unit(query.approach)), self._body.sense().joints
        found = propose(points, box, others, approach, self._config, joints, clearance)
        return {
            "grasps": [
                p._asdict() | {"frame": (p.frame[0], vec.to_quaternion(p.frame[1]))} for p in found
            ]
        }

    def _tip(self) -> Frame:
        state = self._body.sense()
        return state.position, state.rotation
