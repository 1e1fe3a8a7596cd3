"""MJCF for the aerial manipulator: six tilting rotors in a guard, and a four-joint arm."""

import math

import numpy as np

from forca_core.airframe import JOINT_NAMES, RIM
from forca_core.config import CellConfig
from forca_sim import robot
from forca_sim.scene import spaced

ROTOR_ANGLES = [math.radians(30 + 60 * index) for index in range(6)]
THRUST_LAGS = (0.025, 0.025, 0.012, 0.012, 0.012, 0.025)
"""Of force and torque. Sideways force and yaw wait for the rotors to tilt."""
THRUST_ERROR = 0.03
"""The rotors give up to this share more, or less, than the flight stack believes."""
_CARBON, _GREY = 'rgba="0.12 0.12 0.14 1" class="look"', 'rgba="0.72 0.74 0.76 1" class="robot"'


def body(config: CellConfig, rng: np.random.Generator) -> str:
    flight = config.aerial
    upper, fore, wrist = flight.links
    xml = robot.tool_body(config, f'pos="{wrist} 0 0" quat="0.5 -0.5 0.5 -0.5"', rng, floats=False)
    xml = f"""<body name="hand"><joint name="twist_joint" axis="1 0 0" armature="0.01"/>
      <inertial pos="0 0 0" mass="1e-4" diaginertia="1e-6 1e-6 1e-6"/>{xml}</body>"""
    places = (flight.shoulder, (upper, 0, 0), (fore, 0, 0))
    links = zip(JOINT_NAMES, places, flight.links, flight.link_masses, strict=False)
    for joint, place, length, mass in reversed(list(links)):
        xml = f"""<body pos="{spaced(place)}"><joint name="{joint}" axis="0 1 0" armature="0.01"/>
          <geom type="capsule" fromto="0 0 0 {length} 0 0" size="{flight.link_radius - 0.007}"
                mass="{mass}" {_GREY}/>{xml}</body>"""
    circle, radius = flight.rotor_circle, flight.rotor_radius
    rotors = "".join(
        f"""<geom type="capsule" fromto="0 0 0 {x} {y} 0" size="0.012" {_CARBON}/>
        <geom type="cylinder" size="{radius} 0.004" pos="{x} {y} 0.03" rgba="0.3 0.3 0.33 1"
              class="look"/>"""
        for x, y in ((circle * math.cos(a), circle * math.sin(a)) for a in ROTOR_ANGLES)
    )
    return f"""<body name="base"><freejoint name="base"/><site name="base"/>
      <inertial pos="{spaced(flight.centre_of_mass)}" mass="{flight.mass}"
                diaginertia="{spaced(flight.inertia)}"/>
      <geom type="box" size="0.13 0.07 0.06" pos="-0.02 0 -0.05" {_CARBON}/>{rotors}
      <body name="hull"><geom type="cylinder" size="{circle + radius} {RIM * radius}" mass="1e-4"
                              group="3" class="robot"/></body>{xml}</body>"""


def drives(rng: np.random.Generator) -> str:
    gain = 1 + rng.uniform(-THRUST_ERROR, THRUST_ERROR)
    thrust = "".join(
        f'<general site="base" gear="{spaced(gain * axis)}" dyntype="filterexact" dynprm="{lag}"/>'
        for axis, lag in zip(np.eye(6), THRUST_LAGS, strict=True)
    )
    servos = "".join(
        f'<position joint="{joint}" kp="{kp}" kv="{0.02 * kp}" forcerange="-{most} {most}"/>'
        for joint, kp, most in zip(JOINT_NAMES, (1800, 1200, 500, 150), (18, 12, 7, 4), strict=True)
    )
    return robot.with_gripper(thrust + servos)
