"""The external wrench on an arm: what its force sensor reads beyond the tool itself."""

from collections import deque
from collections.abc import Sequence

from forca_core import vec
from forca_core.conditioning import Conditioner
from forca_core.config import PERIOD, CellConfig
from forca_core.kinematics import tip_twist
from forca_core.mounting import Mounting
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Rot, Vec

GRAVITY = 9.81
SKEW_SAMPLES = 3
"""The wrench trails the joints by a few milliseconds, so inertia is averaged over as many."""


class Monitor(Conditioner):
    """Takes the tool's weight, inertia and the sensor's bias out of the wrench, and finds contact.

    The driver's wrench is what the surroundings apply to the tool, about the flange; or that of a
    separate sensor, as the cell's file describes it.
    """

    rest_speed = 0.003
    bias_remedy = (
        "zero the robot's own sensor. That zero can answer success and do nothing, unless the "
        "pendant is in remote control."
    )

    def __init__(self, config: CellConfig) -> None:
        self._chain, self._mounting = config.chain, Mounting(config.sensor)
        super().__init__(config, self._mounting.labels)
        self._mass, self._centre = config.tool.mass, config.tool.centre_of_mass
        self._lever = vec.sub(self._centre, (0.0, 0.0, config.tool.length))
        self._weight = GRAVITY * self._mass if config.sensor.includes_weight else 0.0
        self._centre_velocities = deque([(0.0, ZERO)], maxlen=SKEW_SAMPLES)

    def step(
        self, time: float, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> State:
        if problem := self._inspect(joints, speeds, wrench, frame):
            return self.invalid(time, problem, joints if problem.of_wrench else None)
        frames = self._chain.frames(joints)
        R_WS = frames[-1][1]
        velocity, spin = tip_twist(frames, speeds)
        if frame not in self._mounting.ready:
            wrench = self._mounting.on_flange(wrench, frame, R_WS)
        f_S, t_S = (wrench[0], wrench[1], wrench[2]), (wrench[3], wrench[4], wrench[5])

        # Written out, since this runs 500 times a second: weight and inertia, then bias, then the tip.
        ox, oy, oz = vec.unrotate(R_WS, self._own_load(time, R_WS, velocity, spin))
        cx, cy, cz = self._centre
        fx, fy, fz = f_S = (f_S[0] - ox, f_S[1] - oy, f_S[2] - oz)
        t_S = (t_S[0] - cy * oz + cz * oy, t_S[1] - cz * ox + cx * oz, t_S[2] - cx * oy + cy * ox)
        bias = self._bias
        bias.recent.append((f_S, t_S, velocity))
        # Subtracting from the bias also turns "on the tool" into "by the tool".
        (bx, by, bz), (ux, uy, uz), length = bias.force, bias.torque, self._chain.tool_length
        fx, fy, fz = bx - fx, by - fy, bz - fz
        about_tip_S = (ux - t_S[0] + length * fy, uy - t_S[1] - length * fx, uz - t_S[2])
        exerted = vec.rotate(R_WS, (fx, fy, fz)), vec.rotate(R_WS, about_tip_S)
        return self._conclude(time, joints, frames[-1], velocity, *exerted, 0.0)

    def _own_load(self, time: float, R_WS: Rot, velocity: Vec, spin: Vec) -> Vec:
        """The tool's weight and inertia, in `world`."""
        x, y, z = now = vec.add(velocity, vec.cross(spin, vec.rotate(R_WS, self._lever)))
        then, (i, j, k) = self._centre_velocities[0]
        # Whole periods, because stamps jitter and the robot's own clock does not.
        rate = (
            self._mass / PERIOD / max(len(self._centre_velocities), round((time - then) / PERIOD))
        )
        self._centre_velocities.append((time, now))
        return ((i - x) * rate, (j - y) * rate, (k - z) * rate - self._weight)
