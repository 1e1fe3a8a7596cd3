"""The force sensor at rest: its label, noise, drift and bias."""

import math
from collections.abc import Iterator

import numpy as np

from forca_core import vec
from forca_core.bias import DRIFT_PER_SECOND
from forca_core.config import CellConfig
from forca_core.doctor import streams
from forca_core.doctor.findings import Finding, fail, ok, skip, warn
from forca_core.doctor.samples import Samples, Stream
from forca_core.monitor import GRAVITY
from forca_core.mounting import FIXED_FRAMES, FLANGE_FRAMES
from forca_core.state import Problem

SKEW_SECONDS = 0.25
BLOCKS = 10
DRIFT_SECONDS = 3.0
SURE = 4.0
"""Standard errors by which a drift must pass its bound."""


def judge_wrench(config: CellConfig, samples: Samples) -> Iterator[Finding]:
    if finding := unusable(config, samples):
        yield finding
        return
    yield streams.paced("wrench", samples.wrench, config.sensor.rate)
    if not samples.at_rest:
        yield skip("noise", "noise, drift and bias need the joints of an arm at rest")
        return
    yield judge_noise(config, samples.wrench)
    yield judge_drift(samples.wrench)
    yield judge_bias(config, samples)


def unusable(config: CellConfig, samples: Samples) -> Finding | None:
    wrench, sensor = samples.wrench, config.sensor
    remedy = "Start the sensor's driver." if sensor.separate else "Start its broadcaster."
    if finding := streams.absent("wrench", wrench, "topics.wrench", remedy):
        return finding
    labels = (sensor.frame,) if sensor.separate else (*FLANGE_FRAMES, *FIXED_FRAMES)
    if wrench.frame not in labels:
        return fail(
            "wrench",
            f"The wrench is labelled {wrench.frame!r:.80}, and not {' or '.join(labels)}. For a "
            "separate sensor, give that frame and its pose under `sensor`.",
        )
    if len(wrench.stamps) > 1 and not np.ptp(wrench.values, axis=0).any():
        return fail("wrench", f"{Problem.WRENCH_FROZEN.describe()} Restart the driver.")
    skew = abs(wrench.age - samples.joints.age)
    if samples.joints.usable and not sensor.separate and skew > SKEW_SECONDS:
        return fail(
            "wrench",
            f"The wrench's stamps are {skew:.2f} s from the joints'. If it is not the arm's own, "
            "say `sensor.separate: true`.",
        )
    return None


def judge_noise(config: CellConfig, wrench: Stream) -> Finding:
    """From the steps between readings, which a slowly changing load leaves alone."""
    if not (rate := streams.rate(wrench)):
        return skip("noise", "too few readings")
    raw = math.sqrt((np.diff(wrench.values[:, :3], axis=0) ** 2).sum(axis=1).mean() / 2)
    blend = 1 - math.exp(-math.tau * config.sensor.cutoff / rate)
    filtered, touch = raw * math.sqrt(blend / (2 - blend)), config.sensor.touch_force
    if filtered < touch / 3:
        return ok("noise", f"{raw:.2f} N, and {filtered:.2f} N after the filter")
    return (fail if filtered > touch / 2 else warn)(
        "noise",
        f"The wrench's noise is {filtered:.2f} N after the filter, and {touch:g} N counts as a "
        "touch. Look for vibration, a loose tool or bad grounding; else raise `sensor.touch_force`.",
    )


def judge_drift(wrench: Stream) -> Finding:
    """Its error comes from the scatter of block means, since a real sensor's noise is not white."""
    times = wrench.stamps - wrench.stamps[0]
    if times[-1] < DRIFT_SECONDS or len(times) < 2 * BLOCKS:
        return skip("drift", f"this needs {DRIFT_SECONDS:g} s of readings")
    blocks = np.array_split(np.column_stack([times, wrench.values[:, :3]]), BLOCKS)
    means = np.array([block.mean(axis=0) for block in blocks])
    t, forces = np.split(means - means.mean(axis=0), [1], axis=1)
    slopes = (t * forces).sum(axis=0) / (t * t).sum()
    error = math.sqrt(((forces - t * slopes) ** 2).sum() / (3 * (BLOCKS - 2)) / (t * t).sum())
    drift = float(np.linalg.norm(slopes))
    if drift - SURE * error <= DRIFT_PER_SECOND:
        return ok("drift", f"{drift * 60:.1f} ± {2 * error * 60:.1f} N a minute")
    return warn(
        "drift",
        f"The wrench drifts by {drift * 60:.1f} N a minute, and forca allows for "
        f"{DRIFT_PER_SECOND * 60:g}. Let the arm warm up, and see that no cable pulls on the tool.",
    )


def judge_bias(config: CellConfig, samples: Samples) -> Finding:
    sensor = config.sensor
    read = vec.rotate(samples.flange(config)[1], vec.vec(samples.on_flange(config)[:3]))
    weight = (0.0, 0.0, -GRAVITY * config.tool.mass)
    with_weight, without = math.dist(read, weight), vec.norm(read)
    bias, otherwise = (with_weight, without) if sensor.includes_weight else (without, with_weight)
    if bias <= sensor.max_bias:
        return ok("bias", f"{bias:.1f} N")
    remedy = "Move the tool clear, zero the robot's sensor, and run `forca calibrate payload`."
    if otherwise < bias / 3:
        remedy = (
            "That is the tool's weight: `sensor.includes_weight` should be "
            f"{str(not sensor.includes_weight).lower()}, or the pendant's payload is wrong."
        )
    elif sensor.includes_weight and vec.norm(vec.add(read, weight)) < bias / 3:
        remedy = "The tool's weight points up: change `sensor.sign`, or check the sensor's pose."
    return fail(
        "bias",
        f"The sensor reads {bias:.1f} N at rest, and {sensor.max_bias:g} N is allowed. {remedy}",
    )
