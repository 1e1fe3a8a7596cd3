"""Values of the right type that no cell can mean: wrong units, frames and quaternions."""

import ipaddress
import itertools
import math
from collections.abc import Iterator

from forca_cli.documents import Complaint, lookup
from forca_core import vec
from forca_core.config import MAX_MAP_CELLS, BodyName, CellConfig, Flight, MountedCamera
from forca_core.kinematics import inverted
from forca_core.vec import Quat, Rot, Vec

METRES, SPEED = "metres, not millimetres", "m/s, not mm/s"
TURNING, SECONDS = "rad/s, not degrees", "seconds, not milliseconds"
LARGEST = {
    "limits.force": (1000.0, "newtons"),
    "limits.torque": (200.0, "N·m, not N·mm"),
    "limits.speed": (3.0, SPEED),
    "limits.approach_speed": (0.9, SPEED),
    "limits.angular_speed": (math.tau, TURNING),
    "limits.joint_speed": (math.tau, TURNING),
    "limits.acceleration": (20.0, "m/s², not mm/s²"),
    "diagnostics.speed": (3.0, SPEED),
    "strike.speed": (10.0, SPEED),
    "strike.travel": (2.0, METRES),
    "sensor.position": (0.3, METRES),
    "camera.position": (5.0, METRES),
    "camera.calibration_error": (0.09, METRES),
    "wrist_camera.position": (0.5, METRES),
    "wrist_camera.housing": (0.5, METRES),
    "wrist_camera.calibration_error": (0.09, METRES),
}
GRAMS = "kilograms, not grams"
LARGEST_OF_A_BODY: dict[BodyName, dict[str, tuple[float, str]]] = {
    "arm": dict.fromkeys(("workspace.low", "workspace.high"), (3.0, METRES)),
    "aerial": {
        **dict.fromkeys(("workspace.low", "workspace.high"), (30.0, METRES)),
        "flight.mass": (50.0, GRAMS),
        "flight.link_masses": (10.0, GRAMS),
        "flight.inertia": (20.0, "kg·m²"),
        "flight.centre_of_mass": (0.9, METRES),
        "flight.rotor_circle": (2.0, METRES),
        "flight.rotor_radius": (1.0, METRES),
        "flight.shoulder": (1.0, METRES),
        "flight.links": (2.0, METRES),
        "flight.link_radius": (0.3, METRES),
        "flight.clearance": (2.0, METRES),
        "flight.free_at_start": (30.0, METRES),
    },
}
LARGEST_OF_A_TOOL = {
    "length": (1.0, METRES),
    "mass": (20.0, GRAMS),
    "centre_of_mass": (0.9, METRES),
    "fingers": (1.0, METRES),
    "spheres": (1.0, METRES),
}
LONGEST_ON_HARDWARE = {
    "timeouts.pause": (0.2, SECONDS),
    "timeouts.sensor": (10.0, SECONDS),
    "timeouts.runner": (10.0, SECONDS),
}
FRAMES = {
    "camera": (("world", "base_link"), "camera_color_optical_frame"),
    "wrist_camera": (("tool0",), "wrist_camera_color_optical_frame"),
}
NAME_THE_PARTS = "If it is right as it is, write it as {x: .., y: .., z: .., w: ..}"


def implausible(cell: CellConfig, named: set[str]) -> Iterator[Complaint]:
    """`named` are the quaternions whose order is beyond doubt."""
    if early := [*_units(cell), *_frames(cell), *_lengths(cell)]:
        yield from early
        return
    yield from _orientations(cell, named)
    yield from _wiring(cell)
    if cell.flight:
        yield from _airworthiness(cell, cell.flight)


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _units(cell: CellConfig) -> Iterator[Complaint]:
    bounds = LARGEST | LARGEST_OF_A_BODY[cell.body]
    bounds |= LONGEST_ON_HARDWARE if cell.real and not cell.paced else {}
    for tool, (name, bound) in itertools.product(cell.tools, LARGEST_OF_A_TOOL.items()):
        bounds[f"tools.{tool}.{name}"] = bound
    fields = cell.model_dump()
    for key, (most, unit) in bounds.items():
        if (size := _largest(lookup(fields, key) or 0.0)) > most:
            yield key, f"{size:g} is more than {most:.3g}. This is in {unit}"


def _largest(value: object) -> float:
    if isinstance(value, list | tuple):
        return max(map(_largest, value))
    assert isinstance(value, float)
    return abs(value)


def _frames(cell: CellConfig) -> Iterator[Complaint]:
    for key, (parents, child) in FRAMES.items():
        camera: MountedCamera | None = getattr(cell, key)
        if camera is None:
            continue
        parent, own = camera.parent.lower(), camera.child.lower()
        if own in parents:
            yield key, f"this is {camera.child} in the camera. Give the inverse: the camera in it"
            continue
        if parent not in parents:
            turned = " (`base` is half a turn from it)" if parent == "base" else ""
            yield f"{key}.parent", f"give the pose in {parents[0]}{turned}, not in {camera.parent}"
        if not own.endswith("color_optical_frame"):
            yield f"{key}.child", f"give the pose of {child} (z forward), not of {camera.child}"


def _lengths(cell: CellConfig) -> Iterator[Complaint]:
    for key in (*FRAMES, "sensor"):
        if (part := getattr(cell, key)) and abs((size := math.hypot(*part.quaternion)) - 1) > 0.01:
            yield f"{key}.quaternion", f"its length is {size:.3g}, not 1. Give x, y, z, w"


def _orientations(cell: CellConfig, named: set[str]) -> Iterator[Complaint]:
    doubted = "fixed" in cell.cameras and "camera.quaternion" not in named
    if doubted and (doubt := _looks_away(cell)):
        yield "camera.quaternion", f"{doubt}. {NAME_THE_PARTS}"
    for key, part in (("wrist_camera", cell.wrist_camera), ("sensor", cell.sensor)):
        if part is None or f"{key}.quaternion" in named:
            continue
        ahead, reordered = (vec.from_quaternion(q)[2][2] for q in _readings(part.quaternion))
        if ahead < 0.2 and reordered > 0.7:
            yield (
                f"{key}.quaternion",
                "its z axis does not point along the tool, and would if w came first: the order "
                f"is x, y, z, w. {NAME_THE_PARTS}",
            )


def _readings(quaternion: Quat) -> tuple[Quat, Quat]:
    """As given, and as meant by someone who put w first."""
    w, x, y, z = quaternion
    return quaternion, (x, y, z, w)


def _looks_away(cell: CellConfig) -> str:
    low, high = cell.workspace.low, cell.workspace.high
    middle = (*vec.lerp(low, high, 0.5)[:2], low[2])
    position = cell.camera.position
    given, reordered = map(vec.from_quaternion, _readings(cell.camera.quaternion))

    def off(origin: Vec, axes: Rot) -> float:
        sight = vec.sub(middle, origin)
        return math.degrees(
            math.atan2(vec.norm(vec.cross(sight, axes[2])), vec.dot(sight, axes[2]))
        )

    if (angle := off(position, given)) < 50:
        return ""
    away = f"the camera looks {angle:.0f}° away from the middle of the workspace"
    inverse = off(*inverted((position, given)))
    if off(position, reordered) < min(inverse, 35):
        return f"{away}, and would face it if w came first: the order is x, y, z, w"
    if inverse < 35:
        return f"{away}, and the inverse of this pose would face it: give the camera in world"
    return f"{away}: check the order x, y, z, w, and that z is forward" if angle > 90 else ""


def _airworthiness(cell: CellConfig, flight: Flight) -> Iterator[Complaint]:
    fence, hull = cell.workspace, flight.rotor_circle + flight.rotor_radius + flight.clearance
    if flight.fence_gap(fence, vec.lerp(fence.low, fence.high, 0.5)) <= 0:
        yield "workspace", "the rotors do not fit into this geofence"
    # In a coarser map, the rotors could slip between two of its layers.
    if math.prod(vec.sub(fence.high, fence.low)) > (most := MAX_MAP_CELLS * flight.rotor_radius**3):
        yield "workspace", f"forca cannot map a geofence of more than {most:.0f} m³ finely enough"
    if flight.free_at_start <= hull:
        yield "flight.free_at_start", f"this must exceed the rotors and their clearance, {hull:g} m"
    for key, value in (
        ("flight.centre_of_mass", flight.centre_of_mass),
        ("flight.shoulder", flight.shoulder),
    ):
        if value[1]:
            yield key, "its y must be 0: forca takes the robot to be symmetric about its x-z plane"
    if cell.drivers == "start":
        yield "drivers", "forca starts no flight stack. Start your bridge, and say `attach`"
    if cell.sensor.separate:
        yield "sensor.separate", "an aerial body's wrench is estimated, and forca reads no sensor"


def _wiring(cell: CellConfig) -> Iterator[Complaint]:
    sensor = cell.sensor
    mounted = sensor.position != vec.ZERO or vec.from_quaternion(sensor.quaternion) != vec.IDENTITY
    if not sensor.separate and (mounted or sensor.frame or sensor.rate != 500):
        yield "sensor", "a frame, rate or pose describes a separate sensor: add `separate: true`"
    if sensor.separate and not sensor.frame:
        yield "sensor.frame", "a separate sensor needs the frame_id of its messages"
    if not cell.real:
        if cell.gripper.driver == "own":
            yield "gripper.driver", "the twin's gripper is a WSG-50; `own` is for a real cell"
        return
    if cell.paced and not (cell.drivers == "attach" and is_loopback(cell.gripper.address)):
        yield "paced", "this is only for a cell that attaches to `forca stand-in`"
    if cell.drivers == "start" and not cell.flight:
        for key in FRAMES:
            if getattr(cell, key) and getattr(cell.topics, key).count("/") < 2:
                yield f"topics.{key}", "give the camera's namespace and name, as in /camera/camera"
