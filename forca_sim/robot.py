"""MJCF for the UR5e and its tools, from the arm's real dimensions and masses.

Another arm gets its own dimensions, and keeps the UR5e's masses and drives.
"""

import numpy as np

from forca_core import vec
from forca_core.arms import UR5E, Link
from forca_core.config import CellConfig, Tool, WristCamera
from forca_core.kinematics import Frame
from forca_sim.scene import Contact, spaced

SERVO_LAG = 0.023
"""Of the joint servos; a delay line makes up the rest of the arm's lag."""
LINK_MASSES = (3.761, 8.058, 2.846, 1.37, 1.3, 0.365)
JOINT_TORQUES = (150, 150, 150, 28, 28, 28)
FINGERS = ("left_finger", "right_finger")
FINGER_MASS = 0.04
FINGER_HALF_SIZE = (0.004, 0.009, 0.0375)
FINGER_END = 0.18
BALL_RADIUS = 0.005
PADS = {"sponge": (0.022, 0.022, 0.014), "peeler": (0.015, 0.002, 0.003)}
"""Semi-axes of the ellipsoid that each of these tools touches with."""

_GREY, _BLUE, _DARK = "0.72 0.74 0.76 1", "0.45 0.66 0.82 1", "0.16 0.17 0.19 1"


def arm(config: CellConfig, rng: np.random.Generator) -> str:
    """Each link's body sits in the DH frame before its joint; `tool` sits in the last."""
    chain = config.chain
    places = [_placed(frame) for frame in (chain.root, *chain.steps)]
    xml = tool_body(config, places[-1], rng, floats=True)
    for index in reversed(range(len(chain.links))):
        link, place = chain.links[index], places[index]
        xml = f"""<body name="link{index}" {place} gravcomp="1">
          <joint name="{link.joint}" axis="0 0 1" armature="{2 if index < 3 else 0.3}"/>
          {_link_geoms(index, link)}{xml}</body>"""
    return (
        f'<geom type="cylinder" size="0.075 0.02" pos="0 0 0.02" rgba="{_DARK}" class="look"/>{xml}'
    )


def table_contacts(tool_name: str) -> list[Contact]:
    """A tool's tip touches only what it is paired with. Scenes pair it with their own things."""
    tips = {"stylus": ("ball", 20e3), "sponge": ("sponge", 2e3), "peeler": ("peeler", 4e3)}
    return (
        [Contact(tips[tool_name][0], "table", tips[tool_name][1], 0.5)] if tool_name in tips else []
    )


def drives(_: np.random.Generator) -> str:
    servos = "".join(
        f'<position joint="{link.joint}" kp="{kp}" kv="{SERVO_LAG * kp}" forcerange="-{most} {most}"/>'
        for link, kp, most in zip(UR5E, [40000] * 3 + [10000] * 3, JOINT_TORQUES, strict=True)
    )
    return with_gripper(servos)


def with_gripper(actuators: str) -> str:
    # One motor moves both fingers. A pull of F on this tendon is F on each finger, or 2F on one.
    return f"""
      <tendon><fixed name="opening">
        <joint joint="left_finger" coef="1"/><joint joint="right_finger" coef="1"/>
      </fixed></tendon>
      <equality>
        <joint joint1="left_finger" joint2="right_finger" solref="0.004 1" solimp="0.99 0.999 0.001"/>
      </equality>
      <actuator>{actuators}
        <position name="grip" tendon="opening" kp="20000" kv="200" forcerange="-20 20"/>
      </actuator>
      <sensor><force site="flange"/><torque site="flange"/></sensor>"""


def _placed(frame: Frame) -> str:
    x, y, z, w = vec.to_quaternion(frame[1])
    return f'pos="{" ".join(map(str, frame[0]))}" quat="{w} {x} {y} {z}"'


def _link_geoms(index: int, link: Link) -> str:
    beside = link.beside
    short = link.radius if index == len(UR5E) - 1 else 0.0
    start, end = (0, 0, beside + (0.07 if index == 0 else 0)), (link.a, 0, link.d + beside - short)
    kind = "look" if index == 0 else "robot"
    xml = f"""<geom type="capsule" fromto="{spaced((*start, *end))}" size="{link.radius - 0.0003 * index}"
      mass="{LINK_MASSES[index]}" rgba="{_GREY if link.a else _BLUE}" class="{kind}"/>"""
    for x in (0, link.a) if beside else ():
        xml += f"""<geom type="cylinder" fromto="{x} 0 0 {x} 0 {beside + 0.05}" size="0.056"
          mass="0" rgba="{_BLUE}" class="look"/>"""
    return xml


def tool_body(config: CellConfig, place: str, rng: np.random.Generator, *, floats: bool) -> str:
    """If it `floats`, the robot's own controller holds its weight."""
    name, tool = config.mounted, config.tool
    # The cell's file is a little off, as a measured payload is.
    mass = tool.mass * rng.uniform(0.99, 1.01)
    centre = vec.add(tool.centre_of_mass, vec.vec(rng.uniform(-0.001, 0.001, 3)))
    finger_z = FINGER_END - FINGER_HALF_SIZE[2]
    palm = mass - 2 * FINGER_MASS
    palm_centre = vec.scale(
        vec.sub(vec.scale(centre, mass), (0, 0, 2 * FINGER_MASS * finger_z)), 1 / palm
    )
    fingers = "".join(
        f"""<body name="{finger}" pos="0 0 {finger_z}" gravcomp="{floats:d}">
          <joint name="{finger}" type="slide" axis="{side} 0 0" range="0 0.055" armature="1"
                 solreflimit="0.004 1"/>
          <geom name="{finger}" type="box" size="{spaced(FINGER_HALF_SIZE)}" mass="{FINGER_MASS}"
                pos="{side * FINGER_HALF_SIZE[0]} 0 0" rgba="0.9 0.45 0.1 1" class="robot"/>
        </body>"""
        for finger, side in zip(FINGERS, (1, -1), strict=True)
    )
    return f"""<body name="tool" {place} gravcomp="{floats:d}">
      <inertial pos="{spaced(palm_centre)}" mass="{palm}" diaginertia="0.001 0.0025 0.0023"/>
      <site name="flange"/><site name="tip" pos="0 0 {tool.length}"/>
      <geom type="cylinder" fromto="0 0 -0.03 0 0 0.033" size="0.036" rgba="{_GREY}" class="robot"/>
      <geom name="palm" type="box" size="0.073 0.025 0.036" pos="0 0 0.069" rgba="{_DARK}" class="robot"/>
      {_attachment(name, tool)}{_camera(config.wrist_camera)}{fingers}</body>"""


def _camera(camera: WristCamera | None) -> str:
    if camera is None:
        return ""
    x, y, z, w = camera.quaternion
    ahead, half = vec.from_quaternion(camera.quaternion)[2], vec.scale(camera.housing, 0.5)
    return f"""<camera name="wrist"/>
      <geom type="box" size="{spaced(half)}" pos="{spaced(vec.add_scaled(camera.position, ahead, -half[2]))}"
            quat="{w} {x} {y} {z}" rgba="{_GREY}" class="robot"/>"""


def _attachment(name: str, tool: Tool) -> str:
    if name == "gripper":
        return ""
    if name == "sponge":
        return _sponge(tool.length)
    if name == "peeler":
        return _peeler(tool.length)
    centre = tool.length - BALL_RADIUS
    return f"""
      <geom name="rod" type="capsule" fromto="0 0 0.105 0 0 {centre - 0.012}" size="0.003"
            rgba="{_GREY}" class="robot"/>
      <geom name="ball" size="{BALL_RADIUS}" pos="0 0 {centre}" rgba="0.8 0.1 0.1 1" class="look"/>"""


def _sponge(length: float) -> str:
    radius, _, dome = size = PADS["sponge"]
    centre, back = length - dome, length - 2 * dome
    soft = 'rgba="0.95 0.85 0.2 1" class="look"'
    hard = f'rgba="{_GREY}" class="robot"'
    return f"""
      <geom type="cylinder" fromto="0 0 0.105 0 0 {back}" size="0.008" {hard}/>
      <geom type="cylinder" fromto="0 0 {back - 0.004} 0 0 {back}" size="{radius}" {hard}/>
      <geom type="cylinder" fromto="0 0 {back} 0 0 {centre}" size="{radius}" {soft}/>
      <geom name="sponge" type="ellipsoid" size="{spaced(size)}" pos="0 0 {centre}" {soft}/>"""


def _peeler(length: float) -> str:
    half, _, depth = size = PADS["peeler"]
    centre, fork = length - depth, length - 0.035
    arms = "".join(
        f"""<geom type="capsule" fromto="0 0 {fork} {x} 0 {centre - 0.005}" size="0.002"
              rgba="{_DARK}" class="look"/>"""
        for x in (half, -half)
    )
    return f"""
      <geom type="capsule" fromto="0 0 0.105 0 0 {fork}" size="0.007" rgba="{_DARK}" class="robot"/>
      <geom name="peeler" type="ellipsoid" size="{spaced(size)}" pos="0 0 {centre}"
            material="chrome" class="look"/>{arms}"""
