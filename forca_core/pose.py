"""The pose that programs see."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forca_core import vec

Array = NDArray[Any]


def numbers(values: ArrayLike, name: str, count: int = 3) -> Array:
    """`values` as a vector of finite floats, or an error that names the argument."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (count,):
        raise ValueError(f"{name} must be {count} numbers, not {values!r:.80}.")
    if not np.isfinite(array).all():
        raise ValueError(
            f"{name} holds NaN or infinity: {array.tolist()}. Check how it is computed."
        )
    return array


class Pose:
    """`Pose(position, quaternion_xyzw)`: the tool's tip in `world`.

    The tool's z axis points out of the tool, and the fingers open along its x axis.
    """

    position: Array
    """(x, y, z) in metres."""
    quaternion: Array
    """(x, y, z, w)."""

    def __init__(self, position: ArrayLike, quaternion_xyzw: ArrayLike) -> None:
        self.position = numbers(position, "position")
        quaternion = numbers(quaternion_xyzw, "quaternion_xyzw", 4)
        length = np.linalg.norm(quaternion)
        if length < 1e-6:
            raise ValueError("quaternion_xyzw is all zeros, which is no orientation.")
        self.quaternion = quaternion / length

    @classmethod
    def facing(cls, position: ArrayLike, approach: ArrayLike, opening: ArrayLike) -> "Pose":
        """The pose whose tool points along `approach`, with fingers that open along `opening`.

        `opening` and its negative are half a turn apart: take the one nearer the present x axis.
        """
        z = numbers(approach, "approach")
        y = np.cross(z, numbers(opening, "opening"))
        if np.linalg.norm(y) < 1e-9:
            raise ValueError("approach and opening must be non-zero and not parallel.")
        z_axis, y_axis = vec.unit(vec.vec(z)), vec.unit(vec.vec(y))
        return cls(position, vec.to_quaternion((vec.cross(y_axis, z_axis), y_axis, z_axis)))

    @property
    def rotation(self) -> Array:
        """The 3x3 matrix whose columns are the tool's x, y and z axes."""
        return np.array(vec.from_quaternion(self.quaternion)).T

    def moved(self, offset: ArrayLike) -> "Pose":
        """The same orientation, shifted by `offset` in `world`."""
        return Pose(self.position + numbers(offset, "offset"), self.quaternion)

    def __repr__(self) -> str:
        return f"Pose({vec.show(self.position)}, {vec.show(self.quaternion)})"
