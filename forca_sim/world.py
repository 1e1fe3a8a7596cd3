"""A seed's world: the compiled model, with everything about it that stays hidden."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from forca_core.config import PERIOD, CellConfig
from forca_core.errors import BadInput
from forca_sim import robot
from forca_sim.air import vehicle
from forca_sim.own_scene import OwnScene
from forca_sim.scene import Condition, Contact, draw
from forca_sim.tasks import scene_class

IMAGE_SIZE = (848, 480)
IMPEDANCE = 0.01
"""So low that a contact is a plain spring, which slides without chatter."""

_ROBOTS = {"arm": (robot.arm, robot.drives), "aerial": (vehicle.body, vehicle.drives)}
_STREAMS = (
    "conditions",
    "scene",
    "robot",
    "camera",
    "episode",
    "noise",
    "images",
    "wrist",
    "faults",
)


class World:
    def __init__(
        self,
        config: CellConfig,
        scene: str | OwnScene,
        conditions: Mapping[str, Condition],
        seed: int,
    ) -> None:
        self.config = config
        self.seed = seed
        self.scene = scene_class(scene)(draw(conditions, self.rng("conditions")), self.rng("scene"))
        self.robot_rng = self.rng("robot")
        tips, surfaces = robot.table_contacts(config.mounted), ("table", *self.scene.surfaces())
        contacts = self.scene.contacts() + [
            tip._replace(second=name) for tip in tips for name in surfaces
        ]
        try:
            spec = mujoco.MjSpec.from_string(self._mjcf(contacts))
            self.scene.extend(spec)
            self.model: Any = spec.compile()
        except ValueError as error:
            raise BadInput(f"The twin cannot be built from this cell and task. {error}") from None
        self._set_stiffness(contacts)

    def rng(self, stream: str, *more: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, _STREAMS.index(stream), *more])

    def _mjcf(self, contacts: list[Contact]) -> str:
        body, drives = _ROBOTS[self.config.body]
        pairs = "".join(
            f"""<pair name="pair{index}" geom1="{c.first}" geom2="{c.second}" condim="3"
              friction="{c.friction} {c.friction} 0 0 0" solimp="{IMPEDANCE} {IMPEDANCE} 0.001"/>"""
            for index, c in enumerate(contacts)
        )
        pairs += "".join(f'<exclude body1="{a}" body2="{b}"/>' for a, b in self.scene.excluded())
        return f"""<mujoco>
          <compiler angle="radian"/>
          <option timestep="{PERIOD}" integrator="implicitfast" cone="elliptic" impratio="100"
                  noslip_iterations="3"/>
          <visual>
            <global offwidth="{IMAGE_SIZE[0]}" offheight="{IMAGE_SIZE[1]}"/>
            <quality offsamples="0" shadowsize="0" numslices="16" numstacks="8" numquads="1"/>
            <headlight ambient="0.35 0.35 0.35" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
            <map znear="0.05" zfar="10"/>
          </visual>
          <statistic extent="1"/>
          <default>
            <geom contype="2" conaffinity="3" solref="0.004 1" solimp="0.95 0.99 0.001" friction="0.5"/>
            <default class="robot"><geom contype="1" conaffinity="0"/></default>
            <default class="fixed"><geom contype="0" conaffinity="3"/></default>
            <default class="look"><geom contype="0" conaffinity="0"/></default>
          </default>
          <asset><material name="chrome" rgba="0.82 0.84 0.88 1" specular="1" shininess="0.9"/></asset>
          {self.scene.assets()}
          <worldbody>
            <light directional="true" dir="0.35 0.2 -1" diffuse="0.45 0.45 0.45" castshadow="false"/>
            <camera name="fixed"/>
            {self.scene.ground()}
            {body(self.config, self.robot_rng)}
            {self.scene.bodies()}
          </worldbody>
          <contact>{pairs}</contact>
          {drives(self.robot_rng)}
        </mujoco>"""

    def _set_stiffness(self, contacts: list[Contact]) -> None:
        """MuJoCo's contacts are springs in acceleration, so scale them by the bodies' inverse mass."""
        model = self.model
        for index, contact in enumerate(contacts):
            bodies = [model.geom(name).bodyid[0] for name in (contact.first, contact.second)]
            weight = (1 - IMPEDANCE) * model.body_invweight0[bodies, 0].sum()
            model.pair(f"pair{index}").solref = (
                -weight * contact.stiffness,
                -weight * contact.damping,
            )
