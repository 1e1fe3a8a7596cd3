"""Each camera's topics, clock and depth, and then its calibration."""

from collections.abc import Collection, Iterator

import numpy as np

from forca_core.config import CameraName, CellConfig
from forca_core.doctor import streams
from forca_core.doctor.findings import Finding, fail, ok, skip, warn
from forca_core.doctor.placement import judge_fixed, judge_wrist
from forca_core.doctor.samples import Samples, Shot

KEYS = {"fixed": "camera", "wrist": "wrist_camera"}
AHEAD, BEHIND = 0.25, 3.0
"""Seconds by which a frame's stamp may differ from the arm's when it arrives."""
LEAST_DEPTH = 0.2
START = "Start realsense2_camera, on USB 3."


def judge_cameras(
    config: CellConfig, samples: Samples, unmeasured: Collection[str] = ()
) -> Iterator[Finding]:
    """`unmeasured` are the sections of the cell's file that have no values yet."""
    witness = None
    for name, shot in samples.cameras.items():
        yield (feed := judge_feed(config, name, shot))
        if feed.level == "fail":
            continue
        yield (depth := _depth(name, shot))
        if depth.level != "ok" or KEYS[name] in unmeasured:
            continue
        if not samples.at_rest:
            yield skip(f"{name} calibration", "this needs the joints of an arm at rest")
        elif name == "fixed":
            yield (placed := judge_fixed(config, shot, samples.angles))
            witness = shot if placed.level == "ok" else None
        else:
            yield judge_wrist(config, shot, samples.angles, witness)


def judge_feed(config: CellConfig, name: CameraName, shot: Shot) -> Finding:
    check, key, color, depth = f"{name} camera", f"topics.{KEYS[name]}", shot.color, shot.depth
    aligned = "Start realsense2_camera with align_depth.enable:=true and enable_sync:=true."
    if finding := streams.absent(check, color, key, START) or streams.absent(
        check, depth, key, aligned
    ):
        return finding
    if not (rate := min(streams.rate(color), streams.rate(depth))):
        return fail(
            check,
            f"{color.topic} gave one frame, and then no new one. Plug the camera into USB 3 "
            "without a hub, and restart its driver.",
        )
    if shot.intrinsics is None or not min(shot.intrinsics[:2]) > 0:
        return fail(check, f"No intrinsics come with {color.topic}. Check its camera_info.")
    if color.frame != depth.frame or not color.values.shape[:2] == depth.values.shape == shot.size:
        return fail(check, f"Colour, depth and intrinsics differ in size or frame. {aligned}")
    if not len(np.intersect1d(color.stamps, depth.stamps)):
        return fail(check, f"Colour and depth never have the same stamp. {aligned}")
    if not -AHEAD < color.age < BEHIND:
        return (warn if 0 < color.age < config.timeouts.camera else fail)(
            check,
            f"Its frames are stamped {abs(color.age):.1f} s "
            f"{'behind' if color.age > 0 else 'ahead of'} the arm's clock, so old ones cannot be "
            "told from new. Synchronise the machines with chrony, and set global_time_enabled.",
        )
    if color.frame != (child := getattr(config, KEYS[name]).child):
        return warn(
            check,
            f"Its frames are labelled {color.frame!r:.80}, and `{KEYS[name]}.child` is {child}. "
            "Check that the cameras are not swapped, and then correct the file.",
        )
    return ok(check, f"{shot.size[1]}x{shot.size[0]} at {rate:.0f} Hz")


def _depth(name: CameraName, shot: Shot) -> Finding:
    check, share = f"{name} depth", float(np.mean(shot.depth.values > 0))
    if share >= LEAST_DEPTH:
        return ok(check, f"in {share:.0%} of the image")
    return (fail if name == "fixed" else skip)(
        check,
        f"Only {share:.0%} of the image has depth. A D455 has none nearer than 0.34 m at 848x480, "
        "or 0.5 m at 1280x720. Move it back, and see that nothing covers it.",
    )
