import numpy as np
from scipy import ndimage as ni


def blobs(s, k):
    """Connected patches of strong red (k=0) or blue (k=2) in a scene, as (points, mask), largest first."""
    c = s.color.astype(float)
    m = (
        (c[..., k] > (2.4 if k == 0 else 1.9) * np.delete(c, k, 2).max(2))
        & (c[..., k] > 35)
        & np.isfinite(s.depth)
    )
    l, n = ni.label(m)
    P = s.points
    out = []
    for i in range(1, n + 1):
        mm = l == i
        if mm.sum() > 20:
            q = P[mm]
            if np.median(q[:, 2]) > 0.25:
                out.append((q, mm))
    return sorted(out, key=lambda b: -len(b[0]))


def span(q):
    """Robust low and high corners of points."""
    return np.percentile(q, 1, axis=0), np.percentile(q, 99, axis=0)


def report(s):
    """Print the coloured patches and tables of a scene."""
    t = "cam %s" % s.camera.position.round(2)
    for k in (0, 2):
        for q, m in blobs(s, k)[:4]:
            a, b = span(q)
            t += " | %s n=%d %s %s %s" % (
                "R" if k == 0 else "B",
                len(q),
                a.round(3),
                b.round(3),
                s.color[m].mean(0).round(),
            )
    for p in s.planes:
        if p.normal[2] > 0.9 and p.position[2] > 0.2:
            t += " | P %s %s" % (p.position.round(2), p.size.round(2))
    print(t)


def unit(v):
    """The level unit vector along v."""
    v = np.array([v[0], v[1], 0.0])
    return v / max(np.linalg.norm(v), 1e-9)


def peer(robot, point, heading, options):
    """Look at point from the first (distance, pitch, turn) that the planner accepts."""
    for d, p, a in options:
        an = np.arctan2(heading[1], heading[0]) + a
        h = np.array([np.cos(an), np.sin(an), 0])
        o = aimed([0, 0, 0], h, p)
        R = o.rotation
        cam = robot.wrist_camera
        tip = point - d * (R @ cam.rotation[:, 2]) - R @ cam.position
        try:
            robot.move_to(aimed(tip, h, p))
        except Rejected as e:
            print("peer rejected", d, p, a, str(e)[:150])
            continue
        robot.wait(0.3)
        return robot.observe(), h
    raise RuntimeError("no viewpoint")


VIEWS = [
    (0.68, 0.75, 0),
    (0.68, 0.75, 0.4),
    (0.68, 0.75, -0.4),
    (0.75, 0.6, 0.8),
    (0.75, 0.6, -0.8),
    (0.85, 0.4, 0),
]


def choose(scenes, k, near=None):
    """The largest patch shaped like a bottle (k=0, red) or a bin (k=2, blue): (points, mask) or None."""
    out = []
    for s in scenes:
        for q, m in blobs(s, k):
            a, b = span(q)
            w = max((b - a)[:2])
            if near is not None and np.linalg.norm((a + b) / 2 - near) > 0.35:
                continue
            if (k == 0 and w < 0.16 and b[2] - a[2] > 0.06) or (k == 2 and w > 0.14):
                out.append((q, m))
    return max(out, key=lambda b: len(b[0])) if out else None


def middle(q):
    """The middle of the points' box."""
    a, b = span(q)
    return (a + b) / 2


def bin_floor(q):
    """The middle of an open bin's floor and its rim height, from its points seen from above."""
    top = np.percentile(q[:, 2], 99)
    rim = q[q[:, 2] > top - 0.015, :2]
    best = None
    for an in np.radians(np.arange(0, 90, 2)):
        R = np.array([[np.cos(an), -np.sin(an)], [np.sin(an), np.cos(an)]])
        a, b = span(rim @ R)
        if best is None or np.prod(b - a) < best[0]:
            best = (np.prod(b - a), R @ ((a + b) / 2), R, b - a)
    _, c, R, size = best
    inner = q[(np.abs((q[:, :2] - c) @ R) < size / 2 - 0.03).all(1)]
    z = np.median(inner[:, 2]) if len(inner) > 30 else np.percentile(q[:, 2], 1) + 0.01
    return np.array([c[0], c[1], z]), top


def run(robot):
    ss = survey(robot)
    home = robot.base.position.copy()
    for off in [(0.6, 0, 0), (-0.6, 0, 0), (0, 0.6, 0), (0, -0.6, 0)]:
        if (choose(ss, 0) and choose(ss, 2)) or robot.time > 85:
            break
        try:
            robot.move_to(robot.position + home + np.array(off) - robot.base.position)
            ss += survey(robot, 0.3)
        except Rejected as e:
            print(e)
    if not (choose(ss, 0) and choose(ss, 2)):
        raise RuntimeError("bottle or bin not found")
    pb = middle(choose(ss, 2)[0])
    pr = middle(choose(ss, 0)[0])
    s, hb = peer(robot, pb, unit(pb - home), VIEWS)
    floor, rim = bin_floor((choose([s], 2, pb) or choose(ss, 2))[0])
    print("bin", floor, rim)
    PITCH = 0.8
    # Visit the carrying pose with empty fingers, so that its space is mapped.
    try:
        robot.move_to(aimed([floor[0], floor[1], rim + 0.24], hb, PITCH))
    except Rejected as e:
        print("visit", e)
    s, h = peer(robot, pr, unit(pr - home), VIEWS)
    report(s)
    got = choose([s], 0, pr)
    if got is None:
        raise RuntimeError("lost the bottle")
    r, c = np.nonzero(got[1])
    t = s.segment(box=(c.min(), r.min(), c.max(), r.max()))
    opts = []
    an0 = np.arctan2(h[1], h[0])
    for pit in (PITCH, 0.6, 1.0):
        for da in (0, 0.35, -0.35, 0.7, -0.7):
            ap = np.array(
                [np.cos(an0 + da) * np.cos(pit), np.sin(an0 + da) * np.cos(pit), -np.sin(pit)]
            )
            g = robot.grasps(t, ap)
            if g:
                opts.append(
                    (
                        g[0].quality
                        + 20 * min(g[0].clearance, 0.02)
                        - 0.3 * abs(da)
                        - 0.5 * abs(pit - PITCH),
                        pit,
                        ap,
                        g[0],
                    )
                )
    if not opts:
        raise RuntimeError("no grasp")
    _, pit, ap, g = max(opts, key=lambda o: o[0])
    print("grasp", t.position, t.size, pit, g.pose.position, g.width, g.quality, g.clearance)
    held = pick(robot, t, force=30.0, lift=0.12, approach=ap)
    print("held", held.mass, held.width, held.foot, robot.thrust)
    o = aimed([0, 0, 0], hb, pit)
    foot = o.rotation @ held.foot
    above = rim - floor[2] + 0.07
    robot.move_to(aimed(floor + [0, 0, above] - foot, hb, pit), speed=0.35)
    if not robot.gripper.holding:
        raise RuntimeError("dropped")
    at = place(robot, held, floor, above=above)
    print("placed", at)
    s, _ = peer(robot, floor + [0, 0, 0.07], hb, VIEWS)
    report(s)
    red = [q for q, m in blobs(s, 0) if np.linalg.norm(middle(q)[:2] - floor[:2]) < 0.13]
    if not red:
        raise RuntimeError("bottle not seen in the bin")
    result = dict(bottle=middle(red[0]).tolist(), bin=floor.tolist())
    if robot.time < 150:
        try:
            s, _ = peer(robot, pr, h, [(0.85, 0.6, 0)] + VIEWS)
            for x in s.things[:8]:
                if x.size[0] < 0.3:
                    print("left", x.position.round(3), x.size.round(3), x.color)
        except RuntimeError as e:
            print(e)
    return result
