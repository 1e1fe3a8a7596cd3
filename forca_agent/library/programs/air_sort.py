"""Search the hall for the bottle with a black cap, and put it into the bin of its colour."""

import math

import numpy as np
from forca import aimed, look_at, pick, place, survey

HUES = {"red": (1, 0, 0), "green": (0, 1, 0.15), "blue": (0, 0.2, 1)}
ORANGE = (1, 0.45, 0)
UP = np.array([0.0, 0.0, 1.0])
SLANT = 0.55
"""A tool that slants like this fits under a rack's board, and over a bin's rim."""


def run(robot):
    scenes = survey(robot)
    in_view = next(filter(None, map(black_cap, scenes)), None)
    cap, color = in_view or search(robot, scenes)
    tub = find_bin(scenes, HUES[color])
    held = take(robot, cap, towards_the_wall(scenes, cap), hidden=not in_view)
    pitch = SLANT if in_view else math.pi / 2
    robot.move_to(aimed(tub + 0.42 * UP, towards_the_wall(scenes, tub), pitch))
    return {"color": color, "placed": place(robot, held, tub, above=0.18, search=0.06)}


def search(robot, scenes):
    """Look down behind each carton, the nearest first."""
    cartons = clusters(np.vstack([points_of(scene, ORANGE) for scene in scenes]), 0.25)
    tops = [np.append(np.median(c[:, :2], axis=0), np.quantile(c[:, 2], 0.98)) for c in cartons]
    while tops:
        here = robot.position
        top = tops.pop(np.linalg.norm(tops - here, axis=1).argmin())
        if found := black_cap(inspect(robot, top + 0.22 * outwards(top), 0.55, 1.15)):
            return found
    raise RuntimeError("No black cap is in view, nor behind any carton.")


def take(robot, cap, inwards, hidden):
    """From above if it is behind a carton; otherwise from the front."""
    scene = inspect(robot, cap - 0.08 * UP, 0.6, 1.25 if hidden else 0.3)
    cap, color = black_cap(scene)
    bottle = with_its_cap(scene, cap, HUES[color])
    if hidden:
        return pick(robot, bottle, force=25, lift=0.4)
    approach = math.cos(SLANT) * inwards - math.sin(SLANT) * UP
    held = pick(robot, bottle, force=25, lift=0.05, approach=approach)
    robot.move_by(-0.3 * inwards)
    return held


def black_cap(scene):
    """Where something small and black tops something coloured, and that colour; or None."""
    dark = scene.points[(scene.color.max(axis=2) < 38) & (scene.depth > 0)]
    for points in clusters(dark, 0.08):
        cap = np.median(points, axis=0)
        counts = {name: len(beneath(points_of(scene, hue), cap)) for name, hue in HUES.items()}
        color = max(counts, key=counts.get)
        if counts[color] > len(points):
            return cap, color
    return None


def beneath(points, cap):
    offsets = points - cap
    return points[(np.hypot(*offsets[:, :2].T) < 0.07) & (np.abs(offsets[:, 2] + 0.12) < 0.13)]


def with_its_cap(scene, cap, hue):
    """The two differ in colour, so a box round both joins them."""
    offsets = scene.points - cap
    bottle = coloured(scene.color, hue) & (np.hypot(offsets[..., 0], offsets[..., 1]) < 0.07)
    rows, columns = np.nonzero(
        (bottle & (np.abs(offsets[..., 2]) < 0.3)) | (np.linalg.norm(offsets, axis=2) < 0.03)
    )
    return scene.segment(box=(columns.min(), rows.min(), columns.max(), rows.max()))


def find_bin(scenes, hue):
    """The middle of its floor. A bin shows far more of its colour than a bottle does."""
    points = np.vstack([points_of(scene, hue) for scene in scenes])
    points = max(clusters(points, 0.4), key=lambda c: np.ptp(c[:, :2], axis=0).min())
    low, high = np.quantile(points, (0.01, 0.99), axis=0)
    return np.append((low + high)[:2] / 2, low[2] + 0.015)


def towards_the_wall(scenes, point):
    """Level, and square to the wall that is nearest to `point`."""
    seen = np.vstack([scene.points[::8, ::8][scene.depth[::8, ::8] > 0] for scene in scenes])
    ways = np.array([(1.0, 0, 0), (0, 1.0, 0), (-1.0, 0, 0), (0, -1.0, 0)])
    return ways[np.quantile((seen - point) @ ways.T, 0.99, axis=0).argmin()]


def clusters(points, radius):
    found = []
    while len(points):
        near = np.linalg.norm(points - points[0], axis=1) < radius
        near |= np.linalg.norm(points - np.median(points[near], axis=0), axis=1) < radius
        found += [points[near]] * int(near.sum() >= 5)
        points = points[~near]
    return found


def inspect(robot, point, distance, pitch):
    """Look down at `point` from the side of the room's middle."""
    look_at(robot, point, distance, math.cos(pitch) * outwards(point) - math.sin(pitch) * UP)
    return robot.observe()


def outwards(point):
    return np.array([*point[:2], 0.0]) / np.hypot(*point[:2])


def points_of(scene, hue):
    return scene.points[coloured(scene.color, hue) & (scene.depth > 0)]


def coloured(color, hue):
    """The pixels that are saturated, and of this hue in any light."""
    channels = np.moveaxis(color, -1, 0).astype(np.float32, order="C")
    low, high = channels.min(axis=0), channels.max(axis=0)
    errors = [abs(c - low - share * (high - low)) for c, share in zip(channels, hue, strict=True)]
    return (high > 2.5 * low + 10) & (np.max(errors, axis=0) < 0.22 * (high - low))
