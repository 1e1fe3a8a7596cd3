# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 507. Only reformatted since.
import numpy as np


def find_band(scene):
    """The green band: its middle, and the horizontal unit vector across it."""
    c = scene.color.astype(float)
    m = (c[..., 1] > c[..., 0] + 40) & (c[..., 1] > c[..., 2] + 40) & np.isfinite(scene.depth)
    p = scene.points[m]
    if len(p) < 30:
        raise RuntimeError("no green band")
    p = p[abs(p[:, 2] - np.median(p[:, 2])) < 0.006]
    mid = p.mean(0)
    n = np.linalg.svd(p[:, :2] - mid[:2], full_matrices=False)[2][1]
    return mid, np.array([n[0], n[1], 0.0])


def find_puck(scene, z, near, color=None):
    """The object on a board of height z: the middle of its top, its top's points, its colour."""
    obs = [
        o
        for o in scene.objects
        if z + 0.004 < o.position[2] < z + 0.1
        and o.size[0] < 0.2
        and o.size[1] > 0.012
        and np.linalg.norm(o.position[:2] - near[:2]) < 0.7
    ]
    if color is not None:
        obs = [o for o in obs if np.linalg.norm(np.array(o.color, float) - color) < 70]
    if not obs:
        return None
    o = max(obs, key=lambda o: len(o.points))
    p = o.points
    top = p[p[:, 2] > np.percentile(p[:, 2], 85) - 0.003]
    mid = top.mean(0)
    q = top[:, :2]
    centres = []
    for a in np.linspace(0, np.pi / 2, 9, endpoint=False):
        R = np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        centres.append(np.percentile(q @ R.T, [2, 98], axis=0).mean(0) @ R)
    mid[:2] = np.mean(centres, 0)
    return mid, top, np.array(o.color, float)


def next_speed(tries, distance):
    """Strike speed for a slide of `distance`, from earlier [speed, slide] pairs."""
    if not tries:
        return float(np.clip(np.sqrt(distance / 0.42), 0.2, 0.7))
    v, s = min(tries[-3:], key=lambda t: abs(np.log(max(t[1], 0.003) / distance)))
    v0, s0 = tries[-1]
    if abs(s0 - distance) > 0.012 and [v, s] != [v0, s0] and abs(v - v0) < 0.02:
        v, s = v0, s0
    return float(np.clip(v * np.clip((distance / max(s, 0.003)) ** 0.5, 0.55, 1.6), 0.1, 1.0))


def run(robot):
    home = robot.position.copy()
    scene = robot.observe()
    band, n = find_band(scene)
    z = band[2]
    found = find_puck(scene, z, band)
    if found is None:
        raise RuntimeError("no object")
    mid, top, color = found
    if (band - mid) @ n < 0:
        n = -n
    D = float((band - mid) @ n)
    radius = float(-np.percentile((top - mid) @ n, 0.5))
    height = mid[2] - z
    tries = list(robot.memory.get("tries", []))
    v = next_speed(tries, D)
    robot.note("plan", band=band, n=n, mid=mid, D=D, radius=radius, height=height, v=v)
    gap = v * v / 12 + 0.05 * v + 0.008
    start = mid - n * (radius + 0.005 + gap)
    start[2] = z + max(0.004, 0.42 * height - 0.005)
    above = np.array([start[0], start[1], mid[2] + 0.06])
    robot.move_to([start[0], start[1], max(home[2], above[2])])
    robot.move_to(above)
    robot.move_to(start)
    robot.wait(0.2)
    robot.zero()
    blow = robot.strike(n, v, gap)
    robot.note(
        "blow",
        speed=blow.speed,
        hit=blow.hit,
        impulse=blow.impulse,
        peak=blow.peak_force,
        run_on=float((robot.position - start) @ n - gap),
    )
    robot.wait(1.0)
    robot.move_by(-0.008 * n, speed=0.02)
    robot.move_by([0, 0, max(home[2], above[2]) - robot.position[2]])
    robot.move_to(home)
    after = find_puck(robot.observe(), z, band, color)
    if after is None:
        robot.memory["tries"] = tries + [[v, 3 * D]]
        raise RuntimeError("the object is gone from the board")
    slide = float((after[0] - mid) @ n)
    if slide > 0.003:
        robot.memory["tries"] = tries + [[v, slide]]
    error = slide - D
    robot.score(-abs(error))
    result = dict(speed=v, wanted=D, slide=slide, error=error, end=after[0].tolist())
    robot.note("result", **result)
    if abs(error) > 0.014:
        raise RuntimeError(f"missed the band; memory corrected: {result}")
    return result
