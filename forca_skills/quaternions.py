"""Rotations at the ROS edge: by tf_transformations where it is installed, else by our own."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.vec import Quat, Rot


class Conversions(NamedTuple):
    to_quaternion: Callable[[Rot], Quat]
    from_quaternion: Callable[[Quat], Rot]


def by_tf_transformations() -> Conversions:
    tf = importlib.import_module("tf_transformations")

    def to_quaternion(rotation: Rot) -> Quat:
        matrix = np.eye(4)
        matrix[:3, :3] = np.transpose(rotation)
        x, y, z, w = map(float, tf.quaternion_from_matrix(matrix))
        return x, y, z, w

    def from_quaternion(quaternion: Quat) -> Rot:
        x, y, z = map(vec.vec, tf.quaternion_matrix(quaternion)[:3, :3].T)
        return x, y, z

    return Conversions(to_quaternion, from_quaternion)


BUILT_IN = Conversions(vec.to_quaternion, vec.from_quaternion)
to_quaternion, from_quaternion = (
    by_tf_transformations() if importlib.util.find_spec("tf_transformations") else BUILT_IN
)
