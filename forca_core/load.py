"""The weight of what the fingers carry."""

from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import Rejected
from forca_core.goals import Load
from forca_core.state import State

SIDEWAYS = 1.0
"""Newtons, with a tenth of the weight: more than sensor drift and a payload's error explain."""
FARTHEST = 0.3


def weighed(load: Load, states: Sequence[State]) -> Load:
    """`load`, with the weight that these readings at rest show."""
    force = np.mean([state.force for state in states], axis=0)
    torque = np.mean([state.torque for state in states], axis=0)
    weight = max(0.0, float(force[2]))
    if np.linalg.norm(force - (0, 0, weight)) > SIDEWAYS + 0.1 * weight:
        raise Rejected(
            f"The tool exerts {vec.show(force)} N, which is no hanging weight: it touches "
            "something. Lift the load clear, then weigh it."
        )
    # Only the lever across gravity shows.
    lever = vec.capped((-torque[1] / (weight + 1e-9), torque[0] / (weight + 1e-9), 0.0), FARTHEST)
    return Load(
        spheres=load.spheres, weight=weight, centre=vec.unrotate(states[-1].rotation, lever)
    )


def without_weight(state: State, load: Load, config: CellConfig) -> State:
    lift = (0.0, 0.0, load.weight)
    force = vec.sub(state.force, lift)
    return state._replace(
        force=force,
        unfiltered_force=vec.sub(state.unfiltered_force, lift),
        torque=vec.sub(state.torque, vec.cross(vec.rotate(state.rotation, load.centre), lift)),
        in_contact=vec.norm(force) > config.sensor.touch_force,
    )
