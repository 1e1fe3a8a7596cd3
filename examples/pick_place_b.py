# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 503. Only reformatted since.
import numpy as np
from scipy import ndimage


def hue_match(rgb, ref):
    """Cosine between colours (..., 3) and a reference colour, which ignores shading."""
    c = np.asarray(rgb, float)
    r = np.asarray(ref, float)
    return (c @ r) / (np.linalg.norm(c, axis=-1) * np.linalg.norm(r) + 1e-9)


def by_colour(scene, ref, big):
    """The small (or big) thing whose colour is nearest to ref."""
    ts = [
        t
        for t in scene.things
        if (t.size[0] > 0.12) == big and len(t.points) > 60 and hue_match(t.color, ref) > 0.975
    ]
    if not ts:
        raise RuntimeError("nothing of colour %s" % (ref,))
    return max(ts, key=lambda t: len(t.points))


def find_floor(scene, box):
    """From a view from above: (middle, axis, points) of the largest level surface inside a container, or None."""
    P = scene.points
    n = np.cross(np.roll(P, -4, 0) - np.roll(P, 4, 0), np.roll(P, -4, 1) - np.roll(P, 4, 1))
    with np.errstate(invalid="ignore"):
        m = np.abs(n[..., 2]) > 0.85 * np.linalg.norm(n, axis=-1)
        m &= (hue_match(scene.color, box.color) > 0.99) & (P[..., 2] < box.top - 0.02)
        m &= np.linalg.norm(P[..., :2] - box.position[:2], axis=-1) < 0.25
        if m.sum() < 1500:
            return None
        h, e = np.histogram(P[m][:, 2], bins=np.arange(-0.01, box.top + 0.01, 0.005))
        z = e[np.argmax(h)] + 0.0025
        m &= np.abs(P[..., 2] - z) < 0.008
    lab, k = ndimage.label(ndimage.binary_closing(m, iterations=2))
    if k == 0:
        return None
    m &= lab == 1 + np.argmax(np.bincount(lab.ravel())[1:])
    p = P[m]
    if len(p) < 1500:
        return None
    best = None
    for a in np.radians(np.arange(0, 90, 1.0)):
        R = np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        lo, hi = np.percentile(p[::5, :2] @ R.T, [0.3, 99.7], axis=0)
        if best is None or np.prod(hi - lo) < best[0]:
            best = (np.prod(hi - lo), R, lo, hi)
    _, R, lo, hi = best
    c = np.append((lo + hi) / 2 @ R, np.median(p[:, 2]))
    print("floor", c.round(3), "size", (hi - lo).round(3), "axis", R[0].round(2), len(p))
    return c, R, hi - lo


def choose_spot(robot, floor, top):
    """The place and finger direction on a floor with the most room for the arm on the way down."""
    c, R, size = floor
    out = []
    for u in (R[0], R[1], -R[0], -R[1]):
        if u[1] < -0.75:
            continue
        x = np.append(u, 0)
        y = np.cross((0, 0, -1), x)
        half = size[np.argmax(np.abs(R @ y[:2]))] / 2
        for d in (0, 0.02, 0.04, -0.02):
            if abs(d) > max(half - 0.055, 0):
                continue
            p = c + d * y
            cl = [
                robot.clearance(Pose.facing((p[0], p[1], z), (0, 0, -1), x))
                for z in np.linspace(c[2] + 0.025, top + 0.09, 5)
            ]
            if any(v is None for v in cl):
                continue
            out.append(
                (
                    min(min(cl), 0.03)
                    + 0.002 * u[1]
                    - 0.05 * abs(d)
                    - 0.03 * np.linalg.norm(p[:2]),
                    min(cl),
                    p,
                    x,
                )
            )
    out.sort(key=lambda o: -o[0])
    print(
        "spots", [(round(o[1], 3), o[2].round(3).tolist(), o[3].round(2).tolist()) for o in out[:5]]
    )
    if not out or out[0][1] < 0.002:
        return None
    return out[0][2], out[0][3]


def run(robot):
    s = robot.observe()
    RED, GREEN = (203, 30, 25), (30, 165, 51)
    bin_ = by_colour(s, (24, 48, 120), True)
    rack = by_colour(s, (107, 78, 48), True)
    jobs = []
    for col, box in ((GREEN, rack), (RED, bin_)):
        look_at(
            robot,
            (box.position[0], box.position[1] + (0.02 if box is rack else 0), box.top),
            distance=0.38,
        )
        floor = find_floor(robot.observe("wrist"), box)
        jobs.append((col, box, floor))
        robot.observe()  # What the arm hid at the start counts as occupied until it is seen.
    look_at(robot, by_colour(s, GREEN, False).position, distance=0.45)
    robot.observe()
    planned = []
    for col, box, f in jobs:
        spot = choose_spot(robot, f, box.top) if f else None
        for dx, dy in ((0, 0.05), (-0.05, 0), (0, -0.05)):
            if spot is not None:
                break
            try:
                look_at(robot, (box.position[0] + dx, box.position[1] + dy, box.top), distance=0.45)
            except Rejected:
                continue
            f2 = find_floor(robot.observe("wrist"), box)
            robot.observe()
            f = f or f2
            spot = choose_spot(robot, f, box.top) if f else None
        planned.append((col, box, spot))
    jobs = planned
    res = []
    for col, box, spot in jobs:
        if spot is None:
            res.append((col, "NOT DONE: no place seen"))
            continue
        safe = box.top + 0.09
        t = by_colour(s, col, False)
        look_at(robot, t.position, distance=0.45)
        w = robot.observe("wrist")
        near = [
            q
            for q in w.things
            if hue_match(q.color, col) > 0.975 and np.linalg.norm(q.position - t.position) < 0.03
        ]
        if near:
            t = near[0]
        held = pick(robot, t, force=20, lift=0.1)
        print("held", held.mass, held.width, held.foot, robot.time)
        p = robot.position
        robot.move_to((p[0], p[1], safe))
        pos, x = spot
        robot.move_to(Pose.facing((pos[0], pos[1], safe), (0, 0, -1), x))
        at = place(robot, held, pos, above=box.top + 0.035 - pos[2], opening=x)
        res.append((col, at.round(4).tolist(), pos.round(4).tolist(), robot.time))
        p = robot.position
        robot.move_to((p[0], p[1], safe))
    return res
