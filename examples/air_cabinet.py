import numpy as np
from scipy import ndimage

UP = np.array([0, 0, 1.0])


def unit(v):
    v = np.array(v, float)
    return v / np.linalg.norm(v)


def flat(v):
    return unit([v[0], v[1], 0])


def colour_mask(s, name):
    """Pixels of a named colour that have depth."""
    c = s.color.astype(float)
    r, g, b = c[..., 0], c[..., 1], c[..., 2]
    m = dict(
        blue=(b > 1.8 * r) & (b > 1.5 * g) & (b > 35),
        yellow=(r > 2.2 * b) & (g > 2 * b) & (g > 0.68 * r) & (r > 0.9 * g) & (r > 50),
        green=(g > 1.5 * r) & (g > 1.25 * b) & (g > 30),
        red=(r > 2.2 * g) & (r > 2.2 * b) & (r > 35),
    )[name]
    return m & np.isfinite(s.depth)


def blobs(s, name, least=20):
    """World points of each patch of a colour, the largest first."""
    l, n = ndimage.label(colour_mask(s, name))
    P = s.points
    cnt = np.bincount(l.ravel())
    return sorted([P[l == i] for i in range(1, n + 1) if cnt[i] >= least], key=lambda p: -len(p))


def report(s):
    print("cam", s.camera.position.round(2), s.camera.rotation[:, 2].round(2))
    for k in ("blue", "yellow", "green", "red"):
        for p in blobs(s, k)[:4]:
            print(k, len(p), np.percentile(p, [1, 50, 99], axis=0).round(3).tolist())


def turned(v, a):
    c, s = np.cos(a), np.sin(a)
    return np.array([c * v[0] - s * v[1], s * v[0] + c * v[1], v[2]])


def angle_between(a, b):
    return np.arctan2(a[0] * b[1] - a[1] * b[0], a[0] * b[0] + a[1] * b[1])


def upright_face(p, towards):
    """Middle and level normal of an upright face through points."""
    for _ in range(3):
        c = p.mean(0)
        q = p[:: max(1, len(p) // 3000), :2] - c[:2]
        n = np.append(np.linalg.svd(q, full_matrices=False)[2][1], 0)
        d = abs((p - c) @ n)
        p = p[d <= np.percentile(d, 90)]
    return c, (n if n @ (towards - c) > 0 else -n)


def upright_round(p, eye):
    """Axis point and radius of an upright cylinder, from its outline and near side."""
    c = np.median(p, axis=0)
    h = flat(c - eye)
    u = np.cross(UP, h)
    lo, hi = np.percentile(p @ u, [1, 99])
    r = (hi - lo) / 2 * 1.02
    m = (lo + hi) / 2
    d = np.median(p @ h + np.sqrt(np.maximum(r * r - (p @ u - m) ** 2, 0)))
    return u * m + h * d + UP * np.mean(np.percentile(p[:, 2], [2, 98])), r


def go_first(robot, poses):
    """Move to the first of the poses that is accepted."""
    for p in poses:
        try:
            robot.move_to(p)
            return
        except Rejected as e:
            err = e
            print("rejected", e)
    raise err


def find_colour(robot, scenes, name):
    """Points of a colour from a survey; looks round higher and lower if there are none."""
    P = [p for s in scenes for p in blobs(s, name, 60)]
    for pitch in (-0.25, 0.55):
        if not P:
            P = [p for s in survey(robot, pitch) for p in blobs(s, name, 60)]
    if not P:
        raise RuntimeError("nothing " + name)
    return np.vstack(P)


def measure_tray(s):
    """Middle of a green tray's floor, its rim height and the level heading square to its near side."""
    B = blobs(s, "green", 60)
    if not B:
        raise RuntimeError("basket not in view")
    p = np.vstack(B)
    p = p[np.linalg.norm(p - np.median(B[0], axis=0), axis=1) < 0.4]
    top = np.percentile(p[:, 2], 99)
    rim = p[p[:, 2] > top - 0.02]
    h0 = flat(s.camera.rotation[:, 2])
    best = None
    for a in np.radians(np.arange(-45, 45, 1.0)):
        h = turned(h0, a)
        u = np.cross(UP, h)
        x = np.percentile(rim @ h, [0.5, 99.5])
        y = np.percentile(rim @ u, [0.5, 99.5])
        A = (x[1] - x[0]) * (y[1] - y[0])
        if best is None or A < best[0]:
            best = (A, h, h * x.mean() + u * y.mean(), min(x[1] - x[0], y[1] - y[0]))
    _, h, c, w = best
    inner = p[np.linalg.norm(p[:, :2] - c[:2], axis=1) < w / 2 - 0.025]
    c[2] = np.median(inner[:, 2]) if len(inner) > 20 else np.percentile(p[:, 2], 1) + 0.01
    return c, top, h


def visit_basket(robot, g):
    """Look at a hanging basket from near, and choose a heading that passes between its hangers."""
    h = flat(g - robot.base.position)
    go_first(
        robot,
        [
            aimed(g - turned(h, a) * 0.5 + UP * 0.3, turned(h, a), 0.5)
            for a in (0, 0.35, -0.35, 0.7, -0.7)
        ],
    )
    s = robot.observe()
    c, top, h = measure_tray(s)
    P = s.points.reshape(-1, 3)
    P = P[np.isfinite(P[:, 0])]
    P = P[
        (np.linalg.norm(P[:, :2] - c[:2], axis=1) < 0.2)
        & (P[:, 2] > top + 0.03)
        & (P[:, 2] < top + 0.25)
    ]
    if len(P) > 30:
        _, sv, V = np.linalg.svd(P[:, :2] - P[:, :2].mean(0), full_matrices=False)
        if sv[0] > 3 * sv[1] and sv[0] / len(P) ** 0.5 > 0.04:
            h = np.append(V[1], 0)
            h = h * np.sign(h @ (c - s.camera.position))
    robot.move_to(aimed(c - h * 0.45 + UP * 0.35, h, 0))
    robot.observe()
    robot.move_to(aimed(c - h * 0.36 + UP * 0.36, h, 0.6))
    c, top, _ = measure_tray(robot.observe())
    robot.note("basket", floor=c, rim=top, heading=h)
    return c, top, h


def measure_cabinet(s):
    """Middle and normal of a pair of shut blue doors, and each one's (side, handle, hinge)."""
    B = blobs(s, "blue", 500)
    Y = blobs(s, "yellow", 60)
    if not B or len(Y) < 2:
        raise RuntimeError("doors and handles not in view")
    p = np.vstack(B)
    c, n = upright_face(p, s.camera.position)
    u = np.cross(UP, n)
    p = p[abs((p - c) @ n) < 0.012]
    e = np.percentile((p - c) @ u, [0.2, 99.8])
    H = []
    for y in Y[:2]:
        lo, hi = np.percentile(y[:, 2], [1, 99])
        H.append(
            upright_round(y[abs(y[:, 2] - (lo + hi) / 2) < 0.25 * (hi - lo)], s.camera.position)[0]
        )
    H.sort(key=lambda x: x @ u)
    mid = c + u * e.mean()
    mid[2] = H[0][2]
    return (
        mid,
        n,
        [(k, H[i], c + u * e[i] - n * 0.01) for i, k in enumerate((-1, 1))],
        np.percentile(p[:, 2], 0.5),
    )


def open_door(robot, n, side, handle, hinge, target=np.radians(103)):
    """Grasp an upright round bar, swing its door by `target` about `hinge`, let go and back away."""
    r0 = handle - hinge
    r0[2] = 0
    R = np.linalg.norm(r0)

    def room(t):
        v = [
            robot.clearance(
                aimed(
                    handle - r0 + turned(r0, side * a) + turned(n, side * a * t) * 0.1,
                    -turned(n, side * a * t),
                    0,
                )
            )
            for a in (target * 0.6, target * 0.8, target)
        ]
        return min(-1 if x is None else x for x in v)

    rooms = {t: room(t) for t in (0.65, 0.55, 0.45)}
    print("room", rooms)
    turning = max(rooms, key=lambda t: round(rooms[t], 2))
    robot.move_to(aimed(handle + n * 0.09, -n, 0))
    robot.gripper.open(0.05)
    robot.move_to(aimed(handle - n * 0.017, -n, 0), speed=0.04, max_force=4)
    g = robot.gripper.close(40)
    if not g.holding:
        raise RuntimeError("missed the handle")
    off = robot.pose.rotation.T @ (handle - robot.position)
    off[:2] = 0
    ctl = Compliance(
        n, speed=0.05, max_force=23, axis=UP, turning=turning, precision=robot.precision
    )
    a = 0
    why = "time"
    peak = 0
    for t in robot.servo(100):
        a = side * angle_between(r0, t.position + t.pose.rotation @ off - hinge)
        f = np.linalg.norm(t.force)
        peak = max(peak, f)
        if a >= target:
            why = "angle"
            break
        if a > np.radians(88) and f > 9:
            why = "stop"
            break
        if robot.gripper.width < 0.003:
            why = "lost"
            break
        if t.time > 40:
            break
        ctl.step(t)
    robot.note("door", why=why, degrees=np.degrees(a), peak=peak, force=robot.force)
    robot.wait(0.3)
    if np.linalg.norm(robot.force) > 2:
        robot.move_by(-robot.force / 420, speed=0.03, max_force=20)
    robot.gripper.open(0.036, speed=0.04)
    z = robot.pose.rotation[:, 2]
    robot.move_by(-z * 0.05, speed=0.04, max_force=6)
    robot.move_by(-z * 0.1, speed=0.15, max_force=6)
    robot.move_by(n * max(0.02, R + 0.27 - (robot.position - hinge) @ n))
    robot.observe()
    return a


def door_angle(robot, mid, n, side, hinge):
    """Look at an open door from the cabinet's middle (which also maps it); its angle in degrees."""
    R = np.linalg.norm((hinge - mid)[:2])
    p = mid + n * (R + 0.3)
    robot.move_to(aimed(p, flat(hinge + n * 0.15 - p), 0))
    s = robot.observe()
    B = [b for b in blobs(s, "blue", 500) if np.linalg.norm((b.mean(0) - hinge)[:2]) < R * 0.8]
    if not B:
        return None
    c, m = upright_face(B[0], s.camera.position)
    d = np.cross(UP, m)
    d = d * np.sign(d @ (c - hinge))
    return float(np.degrees(side * angle_between(-side * np.cross(UP, n), d)))


def measure_bottle(s):
    """Foot, radius, shoulder height, top and Thing of the upright red bottle."""
    B = blobs(s, "red", 100)
    if not B:
        raise RuntimeError("no bottle in view")
    p = B[0]
    lo, hi = np.percentile(p[:, 2], [0.3, 99.7])
    c, r = upright_round(
        p[(p[:, 2] > lo + 0.015) & (p[:, 2] < lo + 0.5 * (hi - lo))], s.camera.position
    )
    wide = p[np.linalg.norm(p[:, :2] - c[:2], axis=1) > 0.85 * r]
    shoulder = np.percentile(wide[:, 2], 98)
    q = s.camera.rotation.T @ (np.median(p, axis=0) - s.camera.position)
    fx, fy, cx, cy = s.intrinsics
    c[2] = lo
    return (
        c,
        r,
        shoulder,
        hi,
        s.segment(point=(int(cx + fx * q[0] / q[2]), int(cy + fy * q[1] / q[2]))),
    )


def fetch_bottle(robot, mid, n, bottom, depth, pitch):
    """Take the bottle out of the open cabinet. Returns the tip's height above its foot."""
    p = mid + n * 0.5
    p[2] = bottom + 0.25
    robot.move_to(aimed(p, -n, 0.1))
    s = robot.observe()
    report(s)
    c, r, sh, top, thing = measure_bottle(s)
    u = np.cross(UP, n)
    lat = (c - mid) @ u
    h = flat(-n + u * np.clip(lat, -0.3, 0.3) * 0.8)
    robot.move_to(aimed(c - h * 0.42 + UP * 0.15, h, pitch))
    c, r, sh, top, thing = measure_bottle(robot.observe())
    H = sh - c[2]
    up = min(H - 0.02, max(0.6 * H, depth + 0.025))
    robot.note(
        "bottle",
        foot=c,
        radius=r,
        shoulder=sh,
        top=top,
        up=up,
        thing=thing.position,
        size=thing.size,
    )
    z = aimed(c, h, pitch).rotation[:, 2]
    tip = c + UP * up + z * min(0.02, 0.06 - r)
    robot.gripper.open(min(0.11, 2 * r + 0.04))
    robot.move_to(aimed(tip - z * (r + 0.07), h, pitch))
    robot.move_to(aimed(tip, h, pitch), speed=0.04, max_force=4)
    g = robot.gripper.close(25)
    if not g.holding or g.width < r:
        raise RuntimeError("missed the bottle")
    up = robot.position[2] - c[2]
    ahead = (robot.position - c) @ h
    robot.carry(thing)
    robot.move_by(UP * 0.05, speed=0.04, max_force=15)
    m = robot.weigh()
    robot.note("held", mass=m, width=g.width, thrust=robot.thrust)
    robot.move_by(-h * (0.5 + (mid - c) @ n), speed=0.15, max_force=6)
    return up, ahead, m


def set_in_basket(robot, c, rim, h, up, ahead, mass, pitch):
    """Enter between the hangers, lower until the floor takes some weight, let go and back out."""
    p = c + h * ahead
    p[2] = rim + up + 0.04
    robot.move_to(aimed(p - h * 0.4, h, pitch), speed=0.35)
    if not robot.gripper.holding:
        raise RuntimeError("bottle lost")
    robot.move_to(aimed(p, h, pitch), speed=0.1, max_force=4)
    p[2] = c[2] + up + 0.025
    robot.move_to(aimed(p, h, pitch), speed=0.04, max_force=3)
    robot.wait(0.5)
    k = robot.probe(-UP, 0.07, force=float(np.clip(mass * 9.81 * 0.7, 1.5, 4)), speed=0.012)
    robot.note("set down", touched=k.touched, foot=robot.position[2] - up, floor=c[2])
    if not k.touched:
        raise RuntimeError("no floor felt")
    robot.gripper.open(min(0.11, robot.gripper.width + 0.045), speed=0.02)
    robot.wait(0.7)
    z = robot.pose.rotation[:, 2]
    robot.move_by(-z * 0.09 + UP * 0.015, speed=0.04, max_force=4)
    robot.move_by(-z * 0.25, speed=0.12, max_force=4)


def run(robot):
    ss = survey(robot)
    g = np.median(find_colour(robot, ss, "green"), axis=0)
    b = find_colour(robot, ss, "blue")
    home = robot.base.position
    basket, rim, hb = visit_basket(robot, g)
    c, n = upright_face(b, home)
    for d in (0.75, 0.5):
        robot.move_to(aimed(c + n * d - UP * 0.05, -n, 0))
        s = robot.observe()
        try:
            c, n, doors, bottom = measure_cabinet(s)
        except RuntimeError:
            if d < 0.6:
                raise
    robot.note("cabinet", middle=c, normal=n, doors=str(doors))
    for side, handle, hinge in doors:
        open_door(robot, n, side, handle, hinge)
        print("door angle seen", door_angle(robot, c, n, side, hinge))
    pitch = 0.25
    up, ahead, m = fetch_bottle(robot, c, n, bottom, rim - basket[2], pitch)
    set_in_basket(robot, basket, rim, hb, up, ahead, m, pitch)
    robot.move_to(aimed(basket - hb * 0.42 + UP * 0.36, hb, 0.55))
    robot.wait(1)
    s = robot.observe()
    report(s)
    R = blobs(s, "red", 100)
    if not R or np.linalg.norm((R[0].mean(0) - basket)[:2]) > 0.16:
        raise RuntimeError("bottle not seen in the basket")
    angles = (
        [door_angle(robot, c, n, side, hinge) for side, _, hinge in doors]
        if robot.time < 260
        else None
    )
    return dict(
        bottle=R[0].mean(0).round(3).tolist(), basket=basket.round(3).tolist(), doors=angles
    )
