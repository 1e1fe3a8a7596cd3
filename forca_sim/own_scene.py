"""A scene from a user's own MJCF file, with the success tests of their task's file."""

import math
import string
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import mujoco
import numpy as np
from pydantic import Field, model_validator

from forca_core.config import Direction, Strict
from forca_core.errors import BadInput
from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_core.vec import Vec
from forca_sim.scene import Allowed, Condition, Contact, Scene
from forca_sim.scene_trial import MAX_BYTES, compiled, objection

PREFIX = "scene/"
MAX_GEOMS = 400
PEAK_FORCE = "peak_force"
START_SCATTER = 0.01


class Test(Strict):
    """A joint's position or a sensor's length within bounds, or a body's origin inside a site."""

    joint: str | None = None
    sensor: str | None = None
    body: str | None = None
    inside: str | None = None
    min: float | None = None
    max: float | None = None
    ever: bool = False

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if sum(name is not None for name in (self.joint, self.sensor, self.body)) != 1:
            raise ValueError("give one of `joint`, `sensor` and `body`")
        bounded = self.min is not None or self.max is not None
        if (self.body is None) != bounded or (self.body is None) != (self.inside is None):
            raise ValueError(
                "a `body` needs `inside`; a `joint` or a `sensor` needs `min` or `max`"
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self

    def passes(self, value: float) -> bool:
        if self.body is not None:
            return value == 0
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


class Start(Strict):
    position: Vec = (0.4, 0.1, 0.35)
    approach: Direction = (0.0, 0.0, -1.0)
    opening: Direction = (0.0, 1.0, 0.0)

    @model_validator(mode="after")
    def _is_a_pose(self) -> Self:
        Pose.facing(self.position, self.approach, self.opening)
        return self


class OwnScene(Strict):
    mjcf: Path
    start: Start = Start()
    success: dict[str, Test] = Field(default={}, max_length=50)

    def scene_class(self) -> type[Scene]:
        return type("Own", (_Own,), {"own": self})


class _Own(Scene):
    ALLOWED: ClassVar[dict[str, Allowed]] = {}
    own: ClassVar[OwnScene]

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        path = self.own.mjcf
        try:
            self._spec, model = compiled(self._text(conditions), path)
        except ValueError as error:
            raise BadInput(f"{path} is not a scene that MuJoCo can load: {error}") from None
        if model.ngeom > MAX_GEOMS:
            raise BadInput(f"{path} has {model.ngeom} geoms; a scene may have {MAX_GEOMS}.")
        for index, geom in enumerate(self._spec.geoms):
            geom.name = geom.name or f"geom {index}"
        for name, test in self.own.success.items():
            _reader(name, test, model, mujoco.MjData(model), "")

    @classmethod
    def validate(cls, conditions: Mapping[str, Condition]) -> None:
        """Each `$name` in the MJCF is a condition."""
        path, wanted = cls.own.mjcf, set(cls._template().get_identifiers())
        if missing := wanted - conditions.keys():
            raise BadInput(
                f"{path} uses ${min(missing)}, which is not among the task's `conditions` (in lower case)."
            )
        if unused := conditions.keys() - wanted:
            raise BadInput(
                f"The condition {min(unused)!r} does nothing: {path} has no ${min(unused)}."
            )
        for name, value in conditions.items():
            if isinstance(value, str) and not value.replace("_", "").isalnum():
                raise BadInput(f"{name} must be a number, a range or one word, not {value!r}.")
        lowest = {
            name: value[0] if isinstance(value, tuple) else value
            for name, value in conditions.items()
        }
        if reason := objection(cls._text(lowest), path):
            raise BadInput(f"{path} is not a scene that MuJoCo can load: {reason}")
        cls(lowest, np.random.default_rng(0))

    @classmethod
    def _text(cls, conditions: Mapping[str, Any]) -> str:
        values = {
            name: value if isinstance(value, str) else f"{value:.9g}"
            for name, value in conditions.items()
        }
        return cls._template().substitute(values)

    @classmethod
    def _template(cls) -> string.Template:
        path = cls.own.mjcf
        try:
            if path.stat().st_size > MAX_BYTES:
                raise BadInput(f"{path} is larger than {MAX_BYTES // 1024**2} MiB.")
            template = string.Template(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise BadInput(f"The scene {path} cannot be read as UTF-8 text: {error}.") from None
        if not template.is_valid():
            raise BadInput(f"{path} has a $ that starts no condition's name. Write it as $$.")
        return template

    def bodies(self) -> str:
        return ""

    def contacts(self) -> list[Contact]:
        return []

    def surfaces(self) -> list[str]:
        return [PREFIX + geom.name for geom in self._spec.geoms if geom.contype or geom.conaffinity]

    def extend(self, spec: Any) -> None:
        spec.attach(self._spec, prefix=PREFIX, frame=spec.worldbody.add_frame())

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        tests = self.own.success
        self._peak = 0.0
        self._readers = {
            name: _reader(name, test, model, data, PREFIX) or (lambda: self._peak)
            for name, test in tests.items()
        }
        self._awaited = {name for name, test in tests.items() if test.ever}
        start = self.own.start
        position = start.position + rng.uniform(-START_SCATTER, START_SCATTER, 3)
        return Pose.facing(position, start.approach, start.opening)

    def step(self, time: float, force: float) -> None:
        self._peak = max(self._peak, force)
        if self._awaited and time:
            self._awaited = {name for name in self._awaited if not self._passes(name)}

    def score(self, trace: Trace) -> dict[str, Any]:
        tests = self.own.success
        passed = {
            name: name not in self._awaited if test.ever else self._passes(name)
            for name, test in tests.items()
        }
        values = {name: read() for name, read in self._readers.items()}
        return {
            "success": all(passed.values()) if tests else None,
            "passed": passed,
            "values": values,
        }

    def _passes(self, name: str) -> bool:
        return self.own.success[name].passes(self._readers[name]())


def _reader(
    name: str, test: Test, model: Any, data: Any, prefix: str
) -> Callable[[], float] | None:
    """None for the tool's peak force, which is no part of the model."""
    try:
        if test.joint is not None:
            joint = data.joint(prefix + test.joint)
            if len(joint.qpos) != 1:
                raise BadInput(f"success.{name}: the joint {test.joint!r} is no slide or hinge.")
            return lambda: float(joint.qpos[0])
        if test.sensor == PEAK_FORCE:
            return None
        if test.sensor is not None:
            reading = data.sensor(prefix + test.sensor).data
            return lambda: float(reading[0] if len(reading) == 1 else np.linalg.norm(reading))
        body, site = data.body(f"{prefix}{test.body}"), data.site(f"{prefix}{test.inside}")
    except KeyError as error:
        raise BadInput(f"success.{name}: {error.args[0]}") from None
    size, kind = model.site_size[site.id], mujoco.mjtGeom(model.site_type[site.id])
    if kind not in (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_SPHERE):
        raise BadInput(f"success.{name}: the site {test.inside!r} must be a box or a sphere.")

    def distance_outside() -> float:
        local = (body.xpos - site.xpos) @ site.xmat.reshape(3, 3)
        if kind == mujoco.mjtGeom.mjGEOM_SPHERE:
            return max(0.0, math.hypot(*local) - float(size[0]))
        return float(np.linalg.norm(np.maximum(np.abs(local) - size, 0)))

    return distance_outside
