"""The limits of flight, on top of the tool's: geofence, clearance, tilt, speed and thrust."""

import math

import numpy as np

from forca_core import vec
from forca_core.airframe import RIM, attitude
from forca_core.config import PERIOD, CellConfig
from forca_core.control.drive import Drive
from forca_core.control.exemption import Exemption
from forca_core.control.flyer import Flyer
from forca_core.control.governor import Nearby
from forca_core.control.guard import ANGULAR_BRAKING, BRAKING, Guard
from forca_core.errors import Halt, Overload
from forca_core.goals import Load
from forca_core.monitor import GRAVITY
from forca_core.pose import Array
from forca_core.state import State, Twist
from forca_core.vec import ZERO, Rot, Vec

OVERSPEED = 1.6
STRAINED_SECONDS = 0.1
SLUGGISH, SPARE_SHARE = 0.08, 0.2
SLOW = 0.1
REACTION = 0.05
REFRESH = 0.004
HORIZON = 0.3
"""No gap is measured beyond this."""


class FlightGuard(Guard):
    """Once it has braked or yielded, the last setpoint stands, which the flight stack holds as a hover."""

    def __init__(self, config: CellConfig) -> None:
        super().__init__(config)
        self._flight = flight = config.aerial
        self._upright = math.cos(flight.tilt)
        self._strained = self._thrust = 0.0
        self._clear_at, self._slack = ZERO, -1.0
        self.see(None, Load())

    @property
    def acceleration(self) -> float:
        """A heavy load leaves little thrust for getting under way, or for stopping a descent."""
        spare = self._flight.thrust / max(self._thrust, 0.1) - 1
        return min(self.limits.acceleration, max(SLUGGISH, SPARE_SHARE * GRAVITY * spare))

    def see(self, obstacles: Array | None, load: Load, unseen: Array | None = None) -> None:
        """Without a map, all is unseen, and the base stays where it is."""
        self._governor.see(obstacles, load.spheres)
        flight = self._flight
        reach = flight.rotor_circle + flight.rotor_radius + flight.clearance + HORIZON
        self._map = None if obstacles is None or unseen is None else (
            (Nearby(obstacles[:, :3], reach), flight.clearance, "something that the camera saw"),
            (Nearby(unseen, reach), 0.0, "space that the camera has not seen"),
        )  # fmt: skip
        self._slack = -1.0

    def check(self, state: State, drive: Drive, exemption: Exemption | None) -> None:
        super().check(state, drive, exemption)
        joints, flight = state.joints, self._flight
        if (upright := math.cos(joints[4]) * math.cos(joints[5])) < self._upright:
            tilt, most = math.degrees(math.acos(upright)), math.degrees(flight.tilt)
            raise Halt("fault", f"The base tilts by {tilt:.0f}°, past its limit of {most:.0f}°.")
        if (speed := vec.norm(state.velocity)) > OVERSPEED * self._config.limits.speed + 0.1:
            raise Halt("fault", f"The robot moves at {speed:.2f} m/s, faster than it was told to.")
        self._thrust = state.thrust
        self._strained = self._strained + PERIOD if state.thrust > flight.thrust else 0.0
        if self._strained > STRAINED_SECONDS:
            what = (
                f"A rotor passed {flight.thrust:.0%} of its thrust, through too great a load "
                "or a weak battery"
            )
            # A sudden stop from speed would need yet more thrust.
            raise Overload(what, state) if speed < SLOW else Halt("stopped", f"{what}.")

    def brake(self, drive: Drive) -> tuple[Vec, Vec]:
        """Travel and turn slow together, so that the base keeps to its course."""
        share = 1 - PERIOD / max(_stopping_time(drive), PERIOD)
        if not share:
            return ZERO, ZERO
        return vec.scale(drive.linear, share), vec.scale(drive.angular, share)

    def trim(self, wish: Twist, drive: Drive, exemption: Exemption | None) -> tuple[Vec, Vec]:
        self.watch(drive)
        return super().trim(wish, drive, exemption)

    def watch(self, drive: Drive) -> None:
        assert isinstance(drive, Flyer)
        if (velocity := drive.base_velocity) != ZERO:
            x, y, z, yaw, roll, *_ = drive.joints
            braking = REACTION + _stopping_time(drive) / 2
            rest = vec.add_scaled((x, y, z), velocity, braking)
            if math.dist(rest, self._clear_at) > self._slack:
                self._keep_clear((x, y, z), rest, attitude(yaw, roll, 0.0))

    def _keep_clear(self, base: Vec, rest: Vec, R_WB: Rot) -> None:
        """Halts unless the base could still brake to `rest`. It may always back away."""
        gaps = self._gaps(rest, R_WB)
        self._clear_at, self._slack = rest, max(min(gaps.values()) / 2, REFRESH)
        if min(gaps.values()) >= 0:
            return
        for what, now in self._gaps(base, R_WB).items():
            if gaps[what] < min(0.0, now) or gaps[what] == -math.inf:
                raise Halt(
                    "stopped",
                    f"With the base at {vec.show(base)}, the rotors came too near {what}.",
                    relieve=False,
                )

    def _gaps(self, base: Vec, R_WB: Rot) -> dict[str, float]:
        """From the disc that the rotors fill, less the clearance that each kind of thing is due."""
        flight = self._flight
        gaps = {"the geofence": flight.fence_gap(self._config.workspace, base)}
        if self._map is None:
            return gaps | {"unseen space: nothing has been looked at yet": -math.inf}
        for points, clearance, what in self._map:
            x, y, z = np.array(R_WB, np.float32) @ (
                points.of(base) - np.array(base, np.float32)[:, None]
            )
            out, up, radius = np.hypot(x, y) - flight.rotor_circle, np.abs(z), flight.rotor_radius
            apart = np.hypot(np.maximum(out, 0), up) - radius
            if clearance:  # The guard's rim has corners. Unseen space is not known that finely.
                rim = np.hypot(np.maximum(out - radius, 0), np.maximum(up - RIM * radius, 0))
                apart = np.minimum(apart, rim)
            gaps[what] = min(float(apart.min(initial=math.inf)) - clearance, HORIZON)
        return gaps


def _stopping_time(drive: Drive) -> float:
    assert isinstance(drive, Flyer)
    fastest = max(vec.norm(drive.linear), vec.norm(drive.base_velocity))
    return max(fastest / BRAKING, vec.norm(drive.angular) / ANGULAR_BRAKING)
