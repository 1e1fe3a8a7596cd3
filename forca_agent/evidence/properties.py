"""What contact reveals about the things touched. Each error is about two standard deviations."""

from typing import NamedTuple

import numpy as np

from forca_agent.recording.reader import Recording
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.control.exemption import IMPACT_FORCE
from forca_core.metrics import CONTACT_FORCE, spells, strokes
from forca_core.monitor import GRAVITY

FORCE_ERROR = 0.25
BLOCK = 100


class Estimate(NamedTuple):
    time: float
    name: str
    value: float
    error: float
    detail: str = ""

    def __str__(self) -> str:
        return (
            f"{self.time:6.2f} s  {self.name} = {self.value:.4g} ± {self.error:.2g} {self.detail}"
        )


def estimates(recording: Recording) -> list[Estimate]:
    if len(recording.time) < BLOCK:
        return []
    return sorted([*_springs(recording), *_friction(recording), *_masses(recording)])


def _springs(recording: Recording) -> list[Estimate]:
    """From each touch that is made head-on, for as long as the tool does not slide."""
    found, done = [], -np.inf
    for touch in (event.time for event in recording.events if event.kind == "touch"):
        window = slice(recording.index(touch - 0.15), recording.index(touch + 1.0))
        force, position, velocity = (
            recording.force[window],
            recording.position[window],
            recording.velocity[window],
        )
        way_in = (
            recording.position[recording.index(touch)]
            - recording.position[recording.index(touch - 0.5)]
        )
        if touch < done or len(force) < BLOCK or np.linalg.norm(way_in) < 0.0005:
            continue
        normal = way_in / np.linalg.norm(way_in)
        offsets = position - position[50]
        aside = np.linalg.norm(offsets - np.outer(offsets @ normal, normal), axis=1)
        count = int(np.argmax(np.r_[aside[50:] > 0.001, True]) + 50) // 10 * 10
        depth, load, speed = (
            values[:count].reshape(-1, 10).mean(axis=1)
            for values in (offsets @ normal, force @ normal, velocity @ normal)
        )
        # The first instants of a touch are too quick for the filter.
        used = (load > 0.8) & (np.abs(np.gradient(load)) < 1.0)
        if used.sum() < 8 or np.ptp(load[used]) < 1.0:
            continue
        # The speed's term takes up the force's delay, which would otherwise bend the line.
        design = np.column_stack([np.ones(used.sum()), load[used], speed[used]])
        (surface, softness, _), residual, *_ = np.linalg.lstsq(design, depth[used])
        variance = residual.sum() / (used.sum() - 3) * np.diag(np.linalg.pinv(design.T @ design))
        # Neighbouring samples are not independent, hence three standard errors rather than two.
        surface_error, softness_error, _ = 3 * np.sqrt(variance)
        if 0 < (share := softness_error / softness + 0.08) < 0.7 and softness > 0:
            done = touch + 1.0
            tip = position[50] + surface * normal
            error = surface_error + FORCE_ERROR * softness + 2e-5
            axis = int(np.abs(normal).argmax())
            name = "height" if axis == 2 else f"surface {'xy'[axis]}"
            found.append(
                Estimate(
                    touch,
                    name,
                    tip[axis],
                    error,
                    f"m: the tip at {vec.show(tip)}, moving along {vec.show(normal)}",
                )
            )
            found.append(Estimate(touch, "stiffness", 1 / softness, share / softness, "N/m"))
    return found


def _friction(recording: Recording) -> list[Estimate]:
    found = []
    for start, end in strokes(recording.events):
        window = slice(recording.index(start), recording.index(end))
        force, velocity = recording.force[window], recording.velocity[window]
        speed = np.linalg.norm(velocity, axis=1)
        along = np.einsum("ij,ij->i", force, velocity) / (speed + 1e-9)
        across = np.sqrt(np.maximum(recording.load[window] ** 2 - along**2, 0))
        moving = (speed > 0.004) & (recording.load[window] > CONTACT_FORCE)
        held = recording.holding[window].any()
        used = moving if held else moving & (across > CONTACT_FORCE)
        if (count := int(used.sum()) // BLOCK) < 3:
            continue
        values = along[used] if held else along[used] / across[used]
        blocks = values[: count * BLOCK].reshape(-1, BLOCK).mean(axis=1)
        error = 2 * blocks.std(ddof=1) / count**0.5 + FORCE_ERROR / (
            1 if held else float(np.median(across[used]))
        )
        name, unit = (
            ("drag", "N along the motion, on what is held")
            if held
            else ("friction", "(tangential over normal force)")
        )
        found.append(Estimate(start, name, float(np.median(blocks)), error, unit))
    return found


def _masses(recording: Recording) -> list[Estimate]:
    """Of a thing that hangs from the fingers: at rest, with a force that is all upwards."""
    force, found = recording.force, []
    resting = recording.holding & (np.linalg.norm(recording.velocity, axis=1) < 0.002)
    grasped = recording.holding.argmax()
    for first, stop in spells(resting):
        mean = force[first:stop].mean(axis=0)
        lifted = recording.position[first, 2] - recording.position[grasped, 2] > 0.005
        if stop - first > BLOCK and lifted and mean[2] > 2 * FORCE_ERROR + np.hypot(*mean[:2]):
            found.append(
                Estimate(
                    recording.time[first],
                    "mass",
                    mean[2] / GRAVITY,
                    FORCE_ERROR / GRAVITY,
                    "kg, if it hangs free",
                )
            )
    for event in recording.events:
        if event.kind == "result" and "hit=true" in event.text:
            blow = dict(field.split("=") for field in event.text.split())
            # It leaves at between once and twice the tool's speed.
            speed = max(float(blow["speed"]), 1e-3)
            most = float(blow["impulse"]) / speed
            # A light blow lasts a few samples, and noise decides whether the last one counts.
            error = 0.35 * most + IMPACT_FORCE * PERIOD / speed
            found.append(
                Estimate(event.time, "mass", 0.75 * most, error, "kg, from the strike's impulse")
            )
    return found
