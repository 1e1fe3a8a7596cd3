import numpy as np
from scipy import ndimage

UP = np.array([0.0, 0.0, 1.0])


def coloured(scenes, channel):
    """World points of the scenes whose colour is strongly red (0), green (1) or blue (2)."""
    out = []
    for s in scenes:
        c = s.color.astype(float)
        P = s.points
        other = np.delete(c, channel, axis=2).max(2)
        out.append(
            P[(c[..., channel] > 1.9 * other) & (c[..., channel] > 35) & np.isfinite(P[..., 0])]
        )
    return np.concatenate(out)


def clusters(p, cell=0.02, least=25):
    """Split points into groups that are connected in plan view, the largest first."""
    if len(p) == 0:
        return []
    ij = ((p[:, :2] - p[:, :2].min(0)) / cell).astype(int)
    g = np.zeros(ij.max(0) + 1, int)
    np.add.at(g, (ij[:, 0], ij[:, 1]), 1)
    lab, n = ndimage.label(g >= 2, np.ones((3, 3)))
    l = lab[ij[:, 0], ij[:, 1]]
    return sorted(
        [p[l == k] for k in range(1, n + 1) if (l == k).sum() >= least], key=lambda q: -len(q)
    )


def rectangle(p, q=0.5):
    """Smallest plan-view rectangle round points: centre (2), long axis (3), length, width."""
    p = p[:: max(1, len(p) // 5000), :2]
    best = None
    for a in np.radians(np.arange(0, 90, 0.5)):
        R = np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        lo, hi = np.percentile(p @ R.T, [q, 100 - q], axis=0)
        d = hi - lo
        if best is None or d.prod() < best[0]:
            best = (d.prod(), R, (lo + hi) / 2, d)
    _, R, c, d = best
    k = int(np.argmax(d))
    return c @ R, np.append(R[k], 0), d[k], d[1 - k]


def down(p, heading):
    """Tool straight down at p, with the robot heading along `heading`."""
    return aimed(p, heading, np.pi / 2)


def look_down(robot, xy, z, heading):
    """Put the wrist camera at height z, over xy, and look straight down."""
    pose = down([xy[0], xy[1], z], heading)
    robot.move_to(pose.moved(-pose.rotation @ robot.wrist_camera.position))
    robot.wait(0.2)
    return robot.observe()


def nearest(groups, xy):
    return min(groups, key=lambda g: np.linalg.norm(g[:, :2].mean(0) - xy[:2]))


def hover_thrust(robot, n=6):
    """Mean thrust in a hover."""
    t = []
    for _ in range(n):
        robot.wait(0.1)
        t.append(robot.thrust)
    return float(np.mean(t))


MOST = 0.85  # Hover thrust that we accept. 85% of the payload limit takes about 0.81.


def as_thing(scene, g):
    """The scene's Thing in the image box round world points g, or None."""
    q = (g - scene.camera.position) @ scene.camera.rotation
    fx, fy, cx, cy = scene.intrinsics
    px = np.c_[q[:, 0] / q[:, 2] * fx + cx, q[:, 1] / q[:, 2] * fy + cy]
    h, w = scene.depth.shape
    lo = np.maximum(px.min(0) - 2, 0)
    hi = np.minimum(px.max(0) + 2, [w - 1, h - 1])
    try:
        return scene.segment(box=[int(lo[0]), int(lo[1]), int(hi[0]), int(hi[1])])
    except Exception as e:
        print("no thing", e)
        return None


def inspect(robot, item, H):
    """Look down on a bottle (channel 0) or basket (2); update its grasp point, heading and support height."""
    s = look_down(robot, item["xy"], item["top"] + 0.45, H)
    g = nearest(
        clusters(coloured([s], item["ch"]), 0.028 if item["ch"] == 2 else 0.012), item["xy"]
    )
    if np.linalg.norm(g[:, :2].mean(0) - item["xy"]) > 0.12:
        raise RuntimeError("item is not where expected")
    top = np.percentile(g[:, 2], 99)
    w = g[g[:, 2] > top - 0.006]
    top = float(np.median(w[:, 2]))
    xy = np.median(w[:, :2], axis=0)
    P = s.points.reshape(-1, 3)
    P = P[np.isfinite(P[:, 0])]
    z = P[
        (np.linalg.norm(P[:, :2] - xy, axis=1) < 0.24)
        & (P[:, 2] < top - 0.06)
        & (P[:, 2] > top - 0.45),
        2,
    ]
    item.update(top=top, floor=float(np.median(z)), thing=as_thing(s, g))
    if item["ch"] == 2:
        c, u, L, W = rectangle(g)
        v = np.cross(u, UP)
        if np.std(w[:, :2] @ u[:2]) > np.std(w[:, :2] @ v[:2]):
            u, v, W = v, u, L  # u is across the handle
        v = v * (1 if v @ H > 0 else -1)
        L = 2 * np.percentile(abs((g[:, :2] - xy) @ u[:2]), 99.5)
        xy = xy + v[:2] * ((c - xy) @ v[:2])
        bar = np.ptp(np.percentile(w[:, :2] @ u[:2], [2, 98]))
        item.update(u=u, L=L, W=W, head=v, bar=bar, open=bar + 0.022, depth=0.025)
    else:
        neck = 2 * np.percentile(np.linalg.norm(w[:, :2] - xy, axis=1), 95)
        item.update(
            head=H,
            open=min(0.11, neck + 0.026),
            depth=0.022,
            r=np.percentile(np.linalg.norm(g[:, :2] - xy, axis=1), 97),
        )
    item["xy"] = xy
    item["grip"] = np.append(xy, top - item["depth"])
    item["hang"] = item["grip"][2] - item["floor"]
    robot.note(
        "item",
        ch=item["ch"],
        grip=item["grip"],
        floor=item["floor"],
        opening=item["open"],
        L=item.get("L"),
        r=item.get("r"),
    )


def rise_to(robot, z):
    robot.move_by(UP * (z - robot.position[2]), max_force=12)


def guarded_lift(robot, item, most=MOST):
    """Grasp and lift just clear, watching thrust. Returns (mass, thrust); or lets go and returns None if too heavy."""
    p = item["grip"]
    robot.move_to(down(p + UP * 0.07, item["head"]))
    robot.gripper.open(item["open"])
    robot.move_to(down(p, item["head"]))
    if not robot.gripper.close(40).holding:
        raise RuntimeError("missed the grasp")
    if item["thing"] is not None:
        try:
            robot.carry(item["thing"])
        except Rejected:
            robot.note("carry refused", position=item["thing"].position, size=item["thing"].size)
    z0 = robot.position[2]
    t = robot.thrust
    ok = False
    for k in robot.servo(100):
        t += 0.25 * (robot.thrust - t)
        if t > most + 0.012 or k.force[2] > 23 or k.time > 14:
            break
        if k.position[2] > z0 + 0.02:
            ok = True
            break
        k.command(UP * float(np.interp(t, [0.62, 0.78], [0.03, 0.008])))
    if not ok:
        robot.note("too heavy", thrust=t, force=robot.force)
        for k in robot.servo(100):
            if k.force[2] < 0.7 or k.time > 6:
                break
            k.command(-UP * 0.025)
        robot.gripper.open(item["open"])
        rise_to(robot, p[2] + 0.08)
        return None
    m = robot.weigh()
    robot.wait(0.3)
    t = hover_thrust(robot)
    robot.note("lifted", mass=m, thrust=t, torque=robot.torque, width=robot.gripper.width)
    return m, t


def set_down(robot, item, z, speed=None):
    """Lower the held item until it rests (tip expected at height z), let go and rise clear."""
    if robot.position[2] > z + 0.04:
        robot.move_by(UP * (z + 0.03 - robot.position[2]), speed=speed, max_force=5)
    k = robot.probe(-UP, max(0, robot.position[2] - z) + 0.035, force=3)
    robot.note("set down", touched=k.touched, error=k.position[2] - z)
    if not k.touched or k.position[2] > z + 0.035:
        raise RuntimeError("no rest at the expected height")
    robot.gripper.open(item["open"], speed=0.05)
    rise_to(robot, z + 0.09)


def pace(t):
    """Flying speed that leaves thrust to spare."""
    return float(np.interp(t, [0.65, 0.85], [0.5, 0.2]))


def run(robot):
    sc = survey(robot)
    stuff = clusters(coloured(sc, 0)) + clusters(coloured(sc, 2))
    green = clusters(coloured(sc, 1), 0.05)
    if not stuff or not green:
        return "FAILED: tables not found"
    m = np.concatenate(stuff).mean(0)
    gm = green[0].mean(0)
    H = np.array([np.sign(m[0] - gm[0]), 0, 0])
    G = -H
    # The destination first.
    robot.move_to(aimed(gm - G * 0.9 + UP * 0.65, G, 0.6))
    s = robot.observe()
    g = clusters(coloured([s], 1), 0.04)[0]
    gz = np.median(g[:, 2])
    gc, gu, GL, GW = rectangle(g[abs(g[:, 2] - gz) < 0.015], 0.2)
    G = max([gu, -gu, np.cross(gu, UP), -np.cross(gu, UP)], key=lambda a: a @ G)
    gu = np.cross(UP, G)
    s = look_down(robot, gc, gz + 0.7, G)
    gz = float(np.median(coloured([s], 1)[:, 2]))
    robot.note("green", centre=gc, z=gz, size=[GL, GW])
    robot.move_to(aimed(m - H * 0.95 + UP * 0.55, H, 0.6))
    s = robot.observe()

    def items(ch, n):
        gs = clusters(coloured([s], ch))[:n]
        if len(gs) < n:
            gs = clusters(coloured(sc + [s], ch))[:n]
        if len(gs) < n:
            raise RuntimeError("not all things found")
        return [
            dict(ch=ch, xy=q[:, :2].mean(0), top=float(np.percentile(q[:, 2], 99.5))) for q in gs
        ]

    bottles = items(0, 3)
    baskets = items(2, 2)
    tops = max(i["top"] for i in bottles + baskets)
    slots = {2: [1, -1], 0: [0, 1, -1]}
    log = []

    def take_bottle(b):
        inspect(robot, b, H)
        if "base" in b:
            b["hang"] = b["grip"][2] - b["base"]
        r = guarded_lift(robot, b, 0.87)
        if r is None:
            raise RuntimeError("a bottle alone is too heavy")
        return r

    def next_bottle(k):
        b = min(bottles, key=lambda b: ("base" not in b, np.linalg.norm(b["xy"] - k["xy"])))
        bottles[:] = [x for x in bottles if x is not b]
        return b

    def load(k, side):
        b = next_bottle(k)
        r = take_bottle(b)
        off = min(k["bar"] / 2 + b["r"] + 0.026, k["L"] / 2 - b["r"] - 0.022)
        if off < k["bar"] / 2 + b["r"] + 0.008:
            raise RuntimeError("no room beside the handle")
        u = k["u"] * (1 if k["u"] @ np.cross(UP, H) > 0 else -1)
        xy = k["xy"] + u[:2] * side * off
        z = tops + b["hang"] + 0.05
        rise_to(robot, z)
        robot.move_to(down([*xy, z], k["head"]), speed=pace(r[1]))
        set_down(robot, b, k["floor"] + 0.008 + b["hang"], 0.15)
        b["xy"] = xy
        b["base"] = k["floor"] + 0.008
        return b, r

    def deliver(it, r):
        n = slots[it["ch"]].pop(0)
        xy = gc + (
            G[:2] * 0.08 + gu[:2] * n * (it["L"] / 2 + 0.06)
            if it["ch"] == 2
            else -G[:2] * 0.12 + gu[:2] * n * 0.17
        )
        v = pace(r[1])
        z = max(tops, gz + tops - it["floor"]) + it["hang"] + 0.08
        robot.move_by(UP * (z - robot.position[2]), speed=v / 2, max_force=12)
        robot.move_to(down([*xy, z], G), speed=v)
        if not robot.gripper.holding:
            raise RuntimeError("lost the load")
        set_down(robot, it, gz + it["hang"], v / 2.5)
        log.append(dict(mass=round(r[0], 3), thrust=round(r[1], 3), time=round(robot.time)))
        rise_to(robot, z)
        if bottles or baskets:
            robot.observe()

    def lift_basket(k):
        inspect(robot, k, H)
        r = guarded_lift(robot, k)
        if r and r[1] > MOST + 0.005:
            set_down(robot, k, k["grip"][2])
            return None
        return r

    room = 2  # Bottles that a basket can be flown with, as far as is known.
    while baskets:
        k = baskets.pop(0)
        r = None
        if room and bottles:
            inspect(robot, k, H)
            b, (mb, tb) = load(k, 1)
            r = lift_basket(k)
            if r is None:
                room = 0
                bottles.append(b)
            elif room == 2 and len(bottles) > 1:
                # One bottle sits off centre, which costs the thrust of about 0.12 of its mass more.
                eff = r[0] + 0.12 * mb
                slope = (r[1] - tb) / max(eff - mb, 0.05)
                guess = r[1] + slope * (r[0] + mb - eff)
                robot.note("two bottles would take", thrust=guess, slope=slope)
                if guess > 0.91:
                    room = 1
                else:
                    set_down(robot, k, k["grip"][2])
                    inspect(robot, k, H)
                    b, _ = load(k, -1)
                    r = lift_basket(k)
                    if r is None:
                        room = 1
                        bottles.append(b)
                        inspect(robot, baskets[0], H)
                        load(baskets[0], 1)
                        baskets[0]["loaded"] = True
                        r = lift_basket(k)
                        if r is None:
                            raise RuntimeError("cannot lift the basket again")
                        deliver(k, r)
                        k = baskets.pop(0)
                        r = lift_basket(k)
                        if r is None:
                            raise RuntimeError("cannot lift the second basket")
        if r is None:
            while room == 0 and bottles:
                b = next_bottle(k)
                deliver(b, take_bottle(b))
            r = lift_basket(k)
            if r is None:
                raise RuntimeError("an empty basket is too heavy")
        deliver(k, r)
    while bottles:
        b = bottles.pop()
        deliver(b, take_bottle(b))
    robot.move_to(aimed(np.append(gc, gz + 0.5) - G * 0.55, G, 0.7))
    s = robot.observe()
    seen = [
        [
            (q[:, :2].mean(0).round(2).tolist(), round(float(np.percentile(q[:, 2], 99) - gz), 3))
            for q in clusters(coloured([s], ch), 0.025 if ch else 0.012)
        ]
        for ch in (0, 2)
    ]
    return dict(trips=log, bottles=seen[0], baskets=seen[1])
