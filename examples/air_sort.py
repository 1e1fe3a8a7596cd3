import numpy as np
from scipy import ndimage

UP = np.array([0, 0, 1.0])


def hd(a):
    return np.array([np.cos(a), np.sin(a), 0.0])


def az(p):
    return float(np.arctan2(p[1], p[0]))


def colour_masks(s):
    """Pixel masks of saturated red, green, blue and orange."""
    c = s.color.astype(float)
    r, g, b = c[..., 0], c[..., 1], c[..., 2]
    return dict(
        red=(r > 45) & (g < 0.3 * r) & (b < 0.3 * r),
        green=(g > 40) & (r < 0.5 * g) & (b < 0.6 * g),
        blue=(b > 45) & (r < 0.45 * b) & (g < 0.62 * b),
        orange=(r > 60) & (g > 0.38 * r) & (g < 0.64 * r) & (b < 0.25 * r),
    )


def clusters(P, cell=0.03, least=12):
    """Split points into groups that touch on a voxel grid."""
    if len(P) < least:
        return []
    I = ((P - P.min(0)) / cell).astype(int)
    G = np.zeros(I.max(0) + 1, bool)
    G[tuple(I.T)] = True
    L, n = ndimage.label(G, np.ones((3, 3, 3)))
    l = L[tuple(I.T)]
    return [P[l == k] for k in np.nonzero(np.bincount(l) >= least)[0]]


def project(s, P):
    """Pixels (column, row) of world points."""
    q = (np.atleast_2d(P) - s.camera.position) @ s.camera.rotation
    fx, fy, cx, cy = s.intrinsics
    z = np.maximum(q[:, 2], 1e-3)
    return np.c_[fx * q[:, 0] / z + cx, fy * q[:, 1] / z + cy]


def cap_of(s, xy, top, dist):
    """'black', 'white' or None for the cap over a coloured neck that ends at height `top`."""
    P = s.points
    c = s.color.astype(int)
    hi = c.max(2)
    lo = c.min(2)
    with np.errstate(invalid="ignore"):
        m = (
            (np.hypot(P[..., 0] - xy[0], P[..., 1] - xy[1]) < 0.03 + 0.005 * dist**2)
            & (P[..., 2] > top - 0.005)
            & (P[..., 2] < top + 0.045)
        )
    k = int((m & (hi < 45) & (hi - lo < 14)).sum())
    w = int((m & (lo > 85) & (hi - lo < 25)).sum())
    if max(k, w) >= 4:
        return "black" if k > w else "white"
    u, v = np.round(project(s, [xy[0], xy[1], top + 0.012])[0]).astype(int)
    if 2 <= u < hi.shape[1] - 2 and 2 <= v < hi.shape[0] - 2:
        w = (slice(v - 2, v + 3), slice(u - 2, u + 3))
        if ((hi[w] < 40) & ((hi - lo)[w] < 12)).sum() >= 4:
            return "black"
    return None


class Hall:
    """Bottles, bins and cartons gathered from all looks."""

    def __init__(self):
        self.bottles = []
        self.bins = {}
        self.cartons = []
        self.cloud = []

    def add(self, s):
        P = s.points
        ok = np.isfinite(P).all(2)
        cam = s.camera.position
        seen = []
        self.cloud.append(P[::3, ::3][(ok & (np.nan_to_num(s.depth, nan=9) < 1.8))[::3, ::3]])
        for name, m in colour_masks(s).items():
            for Q in clusters(P[m & ok]):
                lo, hi = np.percentile(Q, [1, 99], axis=0)
                c = (lo + hi) / 2
                d = float(np.linalg.norm(c - cam))
                wide = np.hypot(*(hi - lo)[:2])
                tall = hi[2] - lo[2]
                if name == "orange":
                    if wide > 0.12 and tall > 0.12 and len(Q) > 200:
                        old = [k for k in self.cartons if np.linalg.norm(k["p"] - c) < 0.28]
                        if not old:
                            self.cartons.append(dict(p=c, bottom=lo[2], wide=wide))
                        elif wide > old[0]["wide"]:
                            old[0].update(p=c, wide=wide, bottom=min(lo[2], old[0]["bottom"]))
                elif wide > 0.13 + 0.012 * d * d:
                    if tall < 0.2:
                        self.bins.setdefault(name, []).append(Q)
                else:
                    xy = np.median(Q[:, :2], 0)
                    v = xy - cam[:2]
                    xy = xy + 0.015 * v / np.linalg.norm(v)
                    top = float(np.percentile(Q[:, 2], 99.7))
                    cap = cap_of(s, xy, top, d)
                    if tall < 0.11 and cap is None:
                        continue
                    b = dict(
                        colour=name, xy=xy, top=top, bottom=float(lo[2]), cap=cap, d=d, Q=Q, scene=s
                    )
                    old = [
                        k
                        for k in self.bottles
                        if k["colour"] == name
                        and np.linalg.norm(k["xy"] - xy) < 0.08
                        and abs(k["top"] - top) < 0.2
                    ]
                    if not old:
                        self.bottles.append(dict(b))
                    else:
                        o = old[0]
                        low = min(o["bottom"], b["bottom"])
                        if cap and (d < o["d"] or not o["cap"]):
                            o.update(b)
                        o["bottom"] = low
                    seen.append(b)
        return seen

    def black(self):
        return sorted(
            [b for b in self.bottles if b["cap"] == "black" and not b.get("tried")],
            key=lambda b: b["d"],
        )

    def report(self):
        for b in self.bottles:
            print(
                "bottle",
                b["colour"],
                b["cap"],
                b["xy"].round(3),
                round(b["bottom"], 3),
                round(b["top"], 3),
                "from",
                round(b["d"], 2),
            )
        print(
            "cartons",
            [k["p"].round(2) for k in self.cartons],
            "bins",
            {k: np.median(np.vstack(v), 0).round(2) for k, v in self.bins.items()},
        )


def camera_pose(robot, point, a, pitch, dist):
    """The tool pose whose camera looks at `point` from `dist`, with heading angle `a`."""
    R = aimed(point, hd(a), pitch).rotation
    return aimed(np.asarray(point) - R[:, 2] * dist - R @ robot.wrist_camera.position, hd(a), pitch)


def fly(robot, pose):
    """Go to `pose` if it can be done; say whether."""
    try:
        robot.move_to(pose)
        return True
    except Rejected as e:
        print("refused", pose.position.round(2), str(e)[:140])
        return False


def look(robot, hall, point, options):
    """Look at `point` from the first (heading, pitch, distance) that can be reached."""
    for a, p, d in options:
        pose = camera_pose(robot, point, a, p, d)
        if robot.clearance(pose) is not None and fly(robot, pose):
            s = robot.observe()
            return s, hall.add(s)
    return None, []


def behind(robot, hall, k, side):
    """Look behind a carton, from one side and above."""
    a = az(k["p"])
    h = k["p"] + hd(a) * 0.18
    h[2] = k["bottom"] + 0.13
    return look(
        robot,
        hall,
        h,
        [
            (a + side * t, p, d)
            for t, p, d in (
                (0.9, 0.8, 0.75),
                (0.7, 0.95, 0.8),
                (0.5, 1.1, 0.8),
                (0.7, 0.6, 0.95),
                (0.2, 1.25, 0.8),
                (0.45, 0.7, 1.1),
            )
        ],
    )


def candidates(robot, hall):
    """Yield bottles that seem to have a black cap, searching ever harder."""

    def found():
        while hall.black():
            b = hall.black()[0]
            b["tried"] = True
            yield b

    def unknown():
        for b in list(hall.bottles):
            if b["cap"] is None and not b.get("looked"):
                b["looked"] = True
                a = az(b["xy"])
                look(
                    robot,
                    hall,
                    np.r_[b["xy"], b["top"]],
                    [(a + t, 0.3, d) for d in (0.75, 1.1) for t in (0, 0.4, -0.4)],
                )
                yield from found()

    yield from found()
    yield from unknown()
    for side in (1, -1):
        for k in sorted(hall.cartons, key=lambda k: np.linalg.norm(k["p"] - robot.position)):
            behind(robot, hall, k, side * (1 if np.sin(2 * az(k["p"])) < 0 else -1))
            yield from found()
    a0 = az(robot.pose.rotation[:, 2])
    for i in range(8):
        a = a0 + i * np.pi / 4
        if fly(robot, aimed(hd(a) * 0.9 + UP * 1.15, hd(a), 0.3)):
            hall.add(robot.observe())
            yield from found()
    yield from unknown()
    for k in hall.cartons:
        h = k["p"] + hd(az(k["p"])) * 0.18
        look(robot, hall, h, [(az(h) + t, p, 0.8) for p in (1.45, 1.2) for t in (0, 0.5, -0.5)])
        yield from found()


def measure_bottle(b):
    """Axis, radius and shoulder height of an upright bottle from one near look."""
    Q = b["Q"]
    v = b["xy"] - b["scene"].camera.position[:2]
    v /= np.linalg.norm(v)
    n = np.array([-v[1], v[0]])
    l = Q[:, :2] @ n
    d = Q[:, :2] @ v
    lo, hi = np.percentile(l, [0.5, 99.5])
    r = (hi - lo) / 2 + 0.0005
    m = (lo + hi) / 2
    sh = float(np.percentile(Q[abs(l - m) > 0.75 * r, 2], 98))
    k = (Q[:, 2] < sh - 0.012) & (abs(l - m) < 0.7 * r)
    if k.sum() < 20:
        return None
    return v * np.median(d[k] + np.sqrt(r * r - (l[k] - m) ** 2)) + n * m, r, sh


def grasp_pose(xy, shoulder, top, a, p):
    """On the upper body from the side, on the cap from above."""
    z = shoulder - 0.022 if p < 1 else top + 0.008
    return aimed(np.r_[xy, z] + aimed(UP, hd(a), p).rotation[:, 2] * 0.012, hd(a), p)


def corridor(C, pose):
    """Room (up to 5 cm) between points C and the open gripper on its way in to `pose`."""
    q = (C - pose.position) @ pose.rotation
    room = 0.05
    for lo, hi in (
        ((-0.065, -0.01, -0.08), (0.065, 0.01, 0)),
        ((-0.075, -0.045, -0.55), (0.075, 0.04, -0.075)),
        ((-0.065, -0.11, -0.55), (0.065, 0, -0.13)),
    ):
        e = np.linalg.norm(np.maximum(np.maximum(np.array(lo) - q, q - np.array(hi)), 0), axis=1)
        if len(e) > 4:
            room = min(room, np.partition(e, 3)[3])
    return room


def free(robot, pose):
    c = robot.clearance(pose)
    return -1.0 if c is None else c


def line_up(robot, hall, b, skip):
    """Find a clear way to a bottle, hover on it and measure the bottle. None if there is none."""
    a0 = az(b["xy"])
    for attempt in range(7):
        xy = b["xy"]
        top = b["top"]
        C = np.vstack(hall.cloud)
        C = C[np.linalg.norm(C - np.r_[xy, top], axis=1) < 0.75]
        C = C[
            ~(
                (np.linalg.norm(C[:, :2] - xy, axis=1) < 0.06)
                & (C[:, 2] < top + 0.06)
                & (C[:, 2] > top - 0.18)
            )
        ]
        ways = []
        for t in (0, 0.25, -0.25, 0.5, -0.5, 0.8, -0.8, 1.1, -1.1, 1.4, -1.4):
            for p, cost in ((0.35, 0), (0.15, 0.3), (0.7, 0.3), (1.25, 0.8), (1.5, 0.7)):
                if (t, p) in skip:
                    continue
                g = grasp_pose(xy, top - 0.04, top, a0 + t, p)
                room = corridor(C, g)
                if room < 0.012:
                    continue
                v = g.moved(-g.rotation[:, 2] * 0.36)
                cost += (
                    abs(t)
                    + (0.05 - room) * 50
                    + sum(0.5 for u, q in skip if abs(u - t) < 0.3 and abs(q - p) < 0.4)
                )
                ways.append((cost, t, p, g, v))
        ways.sort(key=lambda w: w[0])
        ways = [
            (
                w[0]
                + (1.2 if free(robot, w[4]) < 0.03 else 0)
                + (0.6 if free(robot, w[3]) <= 0 else 0),
            )
            + w[1:]
            for w in ways[:30]
        ]
        for _, t, p, g, v in sorted(ways, key=lambda w: w[0]):
            skip.add((t, p))
            if robot.clearance(g) is not None and fly(robot, v):
                break
        else:
            return None
        robot.wait(0.3)
        near = [
            k
            for k in hall.add(robot.observe())
            if k["colour"] == b["colour"]
            and np.linalg.norm(k["xy"] - xy) < 0.08
            and abs(k["top"] - top) < 0.15
        ]
        if not near:
            continue
        k = max(near, key=lambda k: len(k["Q"]))
        if k["cap"] == "white":
            return None
        m = measure_bottle(k)
        if p > 1:
            P = k["scene"].points
            with np.errstate(invalid="ignore"):
                K = P[
                    (np.linalg.norm(P[..., :2] - k["xy"], axis=2) < 0.06)
                    & (abs(P[..., 2] - top) < 0.07)
                    & (k["scene"].color.max(2) < 50)
                ]
            if len(K) < 20:
                continue
            zt = np.percentile(K[:, 2], 90)
            K = K[K[:, 2] > zt - 0.004]
            m = (np.percentile(K[:, :2], [2, 98], axis=0).mean(0), 0.025, zt - 0.06)
            k["top"] = zt - 0.022
        if m is None:
            continue
        g = grasp_pose(m[0], m[2], k["top"], a0 + t, p)
        room = [free(robot, g.moved(-g.rotation[:, 2] * x)) for x in (0, 0.05, 0.12, 0.22)]
        robot.note(
            "way in",
            turn=t,
            pitch=p,
            xy=m[0],
            radius=m[1],
            shoulder=m[2],
            top=k["top"],
            cap=k["cap"],
            room=room,
        )
        if min(room) > 0.002:
            return g, a0 + t, p, k, m
    return None


def measure_bin(robot, hall, colour):
    """Visit a bin. Returns the middle of its floor, its rim's height and a heading towards it."""
    if colour not in hall.bins:
        for i in range(6):
            if colour not in hall.bins and fly(
                robot, aimed(hd(i * 1.05) * 0.7 + UP * 1.35, hd(i * 1.05), 0.4)
            ):
                hall.add(robot.observe())
    c = np.median(max(hall.bins[colour], key=len), 0)
    a = az(c)
    mids = [np.median(max(v, key=len), 0) for v in hall.bins.values()]
    if len(mids) == 3:
        e = np.linalg.svd((mids - np.mean(mids, 0))[:, :2])[2][0]
        n = np.array([-e[1], e[0]])
        a = az(n * np.sign(n @ c[:2]))
    s, _ = look(
        robot, hall, c, [(a + t, p, d) for p, d in ((0.8, 0.7), (0.6, 0.9)) for t in (0, 0.4, -0.4)]
    )
    if s is None:
        raise RuntimeError("cannot look into the bin")
    P = s.points[colour_masks(s)[colour]]
    P = P[np.linalg.norm(P - c, axis=1) < 0.4]
    Q = max(clusters(P), key=len)
    rim = np.percentile(Q[:, 2], 98)
    best = None
    for t in np.arange(0, np.pi / 2, 0.03):
        R = np.array([[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]])
        lo, hi = np.percentile(Q[::4, :2] @ R, [0.5, 99.5], axis=0)
        if best is None or np.prod(hi - lo) < best[0]:
            best = (np.prod(hi - lo), R @ ((lo + hi) / 2), hi - lo)
    F = Q[np.linalg.norm(Q[:, :2] - best[1], axis=1) < 0.06]
    floor = np.median(F[:, 2]) if len(F) > 10 else np.percentile(Q[:, 2], 2) + 0.01
    robot.note("bin", colour=colour, middle=best[1], size=best[2], floor=floor, rim=rim)
    return np.r_[best[1], floor], rim, a


def take(robot, way, bottom):
    """Grasp the lined-up bottle, lift it and back out. Returns the tip's height over its foot."""
    g, a, p, k, m = way
    s = k["scene"]
    z = g.rotation[:, 2]
    uv = project(s, np.vstack([k["Q"], np.r_[m[0], k["top"] + 0.025]]))
    H, W = s.depth.shape
    lo = np.maximum(uv.min(0) - 2, 0)
    hi = np.minimum(uv.max(0) + 2, [W - 1, H - 1])
    thing = None
    for kw in (dict(box=(*lo, *hi)), dict(point=tuple(np.median(uv, 0)))):
        try:
            t = s.segment(**{n: [int(x) for x in v] for n, v in kw.items()})
        except (ValueError, Rejected, RuntimeError):
            continue
        print("thing", t.position.round(3), t.size.round(3))
        if t.size[0] < 0.11 and t.size[2] < 0.34 and np.linalg.norm(t.position[:2] - m[0]) < 0.05:
            thing = t
            break
    if thing is None:
        thing = min(
            s.things, key=lambda t: np.linalg.norm(t.position - np.r_[m[0], k["top"] - 0.09])
        )
    robot.gripper.open(0.11)
    robot.move_by(g.position - z * 0.10 - robot.position, speed=0.2)
    robot.move_to(g, speed=0.04, max_force=4)
    robot.wait(0.3)
    got = robot.gripper.close(25, speed=0.04)
    robot.note("grip", width=got.width, holding=got.holding, force=robot.force)
    if not got.holding or got.width < 0.008:
        raise RuntimeError("missed the bottle")
    height = robot.position[2] - bottom
    robot.carry(thing)
    robot.move_by(UP * 0.05, speed=0.04, max_force=16)
    robot.note("weighed", kg=robot.weigh())
    here = robot.pose
    h = hd(a)
    outs = (
        [-h * 0.35 + UP * 0.03, -z * 0.38, UP * 0.4]
        if p < 1
        else [UP * 0.38, -z * 0.38, -h * 0.3 + UP * 0.03]
    )
    room = [min(free(robot, here.moved(o * f)) for f in (0.2, 0.4, 0.6, 0.8, 1)) for o in outs]
    robot.note("ways out", room=room)
    for i in np.argsort([-min(r, 0.025) for r in room], kind="stable"):
        try:
            robot.move_by(outs[i], speed=0.15)
            break
        except Rejected as e:
            print(e)
    return height


def deliver(robot, spot, rim, a, p, height):
    """Stand the held bottle on a bin's floor by touch, let go and back away."""
    over = np.r_[spot[:2], rim + height + 0.09]
    there = False
    for again in range(2):
        for t in (0, 0.3, -0.3, 0.6, -0.6):
            if fly(robot, aimed(over, hd(a + t), p)):
                there = True
                break
        if there:
            break
        fly(robot, aimed(hd(a) * 0.6 + UP * 1.35, hd(a), p))
    if not there:
        raise RuntimeError("no way to the bin")
    if not robot.gripper.holding:
        raise RuntimeError("lost the bottle")
    robot.wait(0.5)
    robot.move_to(np.r_[spot[:2], spot[2] + height + 0.035], speed=0.07, max_force=5)
    c = robot.probe(-UP, 0.13, force=2.5, speed=0.025)
    robot.note("set down", touched=c.touched, foot=c.position[2] - height, floor=spot[2])
    if c.position[2] - height > rim - 0.015:
        raise RuntimeError("stopped above the floor of the bin")
    robot.gripper.open(0.10, speed=0.05)
    robot.wait(0.4)
    z = robot.pose.rotation[:, 2]
    robot.move_by(-z * 0.09 + UP * 0.02, speed=0.04)
    robot.move_by(-z * 0.2 + UP * 0.08, speed=0.2)
    return az(robot.pose.rotation[:, 2]) if p < 1.4 else a


def run(robot):
    hall = Hall()
    for s in survey(robot):
        hall.add(s)
    hall.report()
    bins = {}
    for b in candidates(robot, hall):
        if b["colour"] not in bins:
            bins[b["colour"]] = measure_bin(robot, hall, b["colour"])
        robot.gripper.open(0.11)
        way = line_up(robot, hall, b, set())
        if way:
            break
    else:
        hall.report()
        raise RuntimeError("found no black-capped bottle within reach")
    spot, rim, a = bins[b["colour"]]
    height = take(robot, way, b["bottom"])
    a = deliver(robot, spot, rim, a, way[2], height)
    s, _ = look(robot, Hall(), spot + UP * 0.08, [(a, 0.7, 0.65), (a, 0.5, 0.8)])
    if s is not None:
        P = s.points
        with np.errstate(invalid="ignore"):
            K = P[(s.color.max(2) < 45) & (np.linalg.norm(P - spot - UP * 0.1, axis=2) < 0.22)]
        robot.note(
            "black cap in the bin",
            pixels=len(K),
            from_floor_middle=(np.median(K, 0) - spot) if len(K) else None,
        )
    return dict(colour=b["colour"], bin=spot.round(3).tolist())
