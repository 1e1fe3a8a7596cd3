import numpy as np
from scipy import ndimage

Z = np.array([0.0, 0.0, 1.0])


def unit(v):
    """v at length 1."""
    v = np.asarray(v, float)
    return v / np.linalg.norm(v)


def colour_mask(s, name):
    """Pixels of a scene that have a named saturated colour."""
    c = s.color.astype(float)
    r, g, b = c[..., 0], c[..., 1], c[..., 2]
    if name == "red":
        return (r > 45) & (g < 0.4 * r) & (b < 0.4 * r)
    if name == "yellow":
        return (r > 60) & (g > 0.72 * r) & (g < 1.1 * r) & (b < 0.35 * r)
    if name == "blue":
        return (b > 40) & (r < 0.4 * b) & (g < 0.6 * b)
    if name == "cyan":
        return (b > 45) & (r < 0.4 * b) & (g > 0.78 * b) & (g < 1.15 * b)


def coloured(s, name, erode=0):
    """World points of a named colour."""
    m = colour_mask(s, name)
    if erode:
        m = ndimage.binary_erosion(m, iterations=erode)
    p = s.points[m]
    return p[np.isfinite(p).all(1)]


def camera_pose(robot, point, heading, pitch, dist):
    """Tool pose from which the camera sees `point` in the middle, from `dist`."""
    R = aimed([0, 0, 0], heading, pitch).rotation
    w = robot.wrist_camera
    return aimed(np.asarray(point) - dist * (R @ w.rotation[:, 2]) - R @ w.position, heading, pitch)


def blob_mask(s, name):
    """The largest connected patch of a colour."""
    l, n = ndimage.label(colour_mask(s, name))
    if n == 0:
        return l > 0
    return l == 1 + np.argmax(np.bincount(l.ravel())[1:])


def blob(s, name, erode=1):
    """World points of the largest patch of a colour."""
    m = blob_mask(s, name)
    if erode:
        m = ndimage.binary_erosion(m, iterations=erode)
    p = s.points[m]
    p = p[np.isfinite(p).all(1)].astype(float)
    if len(p) < 20:
        raise RuntimeError("cannot see the %s thing" % name)
    return p


def rough(scenes, name):
    """Rough place of a colour in survey looks, even beyond the range of depth; None if unseen."""
    ms = [blob_mask(s, name) for s in scenes]
    i = int(np.argmax([m.sum() for m in ms]))
    s, m = scenes[i], ms[i]
    if m.sum() < 15:
        return None
    p = s.points[m]
    p = p[np.isfinite(p).all(1)]
    if len(p) > 15:
        return np.median(p, 0).astype(float)
    v, u = np.nonzero(m)
    fx, fy, cx, cy = s.intrinsics
    return s.camera.position + 2.0 * s.camera.rotation @ np.array(
        [(u.mean() - cx) / fx, (v.mean() - cy) / fy, 1]
    )


def level(v):
    """The level part of v, at length 1."""
    return unit([v[0], v[1], 0])


def turned(h, a):
    """A level vector turned by a radians about z."""
    return np.cos(a) * h + np.sin(a) * np.cross(Z, h)


def rectangle(p):
    """Least-area level rectangle round points: centre, long axis, length, width."""
    p = p[:: max(1, len(p) // 6000)]
    best = None
    for a in np.radians(np.arange(0, 90, 1.0)):
        u = np.array([np.cos(a), np.sin(a), 0])
        v = np.cross(Z, u)
        lo, hi = np.percentile(np.c_[p @ u, p @ v], [0.3, 99.7], axis=0)
        d = hi - lo
        m = (hi + lo) / 2
        if best is None or d[0] * d[1] < best[0]:
            best = (d[0] * d[1], m[0] * u + m[1] * v, u if d[0] > d[1] else v, d.max(), d.min())
    return best[1:]


def free(robot, pose):
    """Clearance, with out of reach as -1."""
    c = robot.clearance(pose)
    return -1.0 if c is None else c


def go_first(robot, poses):
    """Move to the first of the poses that is not refused."""
    err = None
    for p in poses:
        try:
            robot.move_to(p)
            return p
        except Rejected as e:
            err = e
    raise RuntimeError("no pose is free: %s" % err)


def look(robot, point, heading, pitch, dist):
    """Look at a point, with fallbacks in distance, pitch and heading."""
    go_first(
        robot,
        [
            camera_pose(robot, point, turned(heading, a), pitch * k, dist + d)
            for a in (0, 0.35, -0.35, 0.7, -0.7)
            for k, d in ((1, 0), (0.8, 0), (1, 0.15), (0.55, 0.05), (0.3, 0.2))
        ],
    )
    return robot.observe()


def wall_heading(s, default):
    """Level direction into the biggest wall in the picture."""
    for p in s.planes:
        if abs(p.normal[2]) < 0.15 and -p.normal @ default > 0.6:
            return level(-p.normal)
    return default


def measure_basket(robot, c):
    """Middle of the floor, long axis and rim height of the blue basket near c."""
    h = level(c)
    s = look(robot, c, h, 0.8, 1.0)
    c = rectangle(blob(s, "blue"))[0] + Z * c[2]
    s = look(robot, c, h, 1.25, 0.7)
    p = blob(s, "blue")
    rim = np.percentile(p[:, 2], 99.5)
    c, u, L, W = rectangle(p[p[:, 2] > rim - 0.025])
    floor = np.median(p[np.linalg.norm((p - c)[:, :2], axis=1) < W * 0.3, 2])
    robot.note("basket", c=c, u=u, L=L, W=W, rim=rim, floor=floor)
    return c + Z * floor, u, rim


def measure_shelf(robot, c):
    """Top height, heading, and a grid of distances from the edge of the bare area, of the upper cyan shelf."""
    h = level(c)
    s = look(robot, [c[0], c[1], 1.5], h, 0.1, 1.15)
    h = wall_heading(s, h)
    p = coloured(s, "cyan", 1)
    top = np.percentile(p[:, 2], 99.5)
    c = rectangle(p)[0]
    s = look(robot, c + Z * top, h, 0.25, 1.0)
    p = coloured(s, "cyan", 1)
    top = np.percentile(p[:, 2], 99.5)
    c = rectangle(p[p[:, 2] > top - 0.03])[0]
    s = look(robot, c + Z * top, h, 0.42, 0.7)
    p = coloured(s, "cyan", 1)
    top = np.percentile(p[:, 2], 99.5)
    top = np.median(p[p[:, 2] > top - 0.015, 2])
    p = p[abs(p[:, 2] - top) < 0.007]
    v = np.cross(Z, h)
    q = np.c_[p @ h, p @ v]
    o = q.min(0) - 0.05
    ij = ((q - o) / 0.01).astype(int)
    g = np.zeros(ij.max(0) + 6, bool)
    g[ij[:, 0], ij[:, 1]] = True
    D = ndimage.distance_transform_edt(ndimage.binary_closing(g)) * 0.01
    robot.note("shelf", top=top, h=h, room=D.max())
    return top, h, o, D


def shelf_spot(robot, shelf, back, ahead):
    """Roomiest place and a free pitch for a long thing that reaches `back` and `ahead` from the tip."""
    top, h, o, D = shelf
    nb, na = int(back / 0.01) + 1, int(ahead / 0.01) + 1
    C = []
    for i in range(nb, D.shape[0] - na):
        for j in range(D.shape[1]):
            d = D[i - nb : i + na + 1, j]
            C.append((d.min() + 0.5 * d.mean() - 0.0003 * i, i, j))
    C.sort(reverse=True)
    for sc, i, j in C[:200:10]:
        c = (o[0] + 0.01 * i + 0.005) * h + (o[1] + 0.01 * j + 0.005) * np.cross(Z, h) + Z * top
        for pit in (0.75, 0.68, 0.6, 0.52, 0.45):
            if min(free(robot, aimed(c + Z * 0.1 - h * d, h, pit)) for d in (0, 0.35)) >= 0.045:
                return c, pit
    raise RuntimeError("no room on the shelf")


def take_hammer(robot, c):
    """Pinch the hanging red hammer under its head, lift it over the pegs' ends and back away.
    Returns how far its middle lies below the tip."""
    h = level(c)
    s = look(robot, c, h, 0.15, 1.05)
    h = wall_heading(s, h)
    c = np.median(blob(s, "red"), 0)
    s = look(robot, c, h, 0, 0.52)
    h = wall_heading(s, h)
    v = np.cross(Z, h)
    p = blob(s, "red")
    lo, hi = np.percentile(p[:, 2], [0.1, 99.9])
    sh = p[p[:, 2] < lo + 0.6 * (hi - lo)]
    a, b = np.percentile(sh @ v, [1, 99])
    mid = (a + b) / 2
    w = b - a + 0.003
    under = np.percentile(
        p[(abs(p @ v - mid) > w / 2 + 0.008) & (p[:, 2] > lo + 0.6 * (hi - lo)), 2], 2
    )
    gz = under - 0.04
    n = p[abs(p[:, 2] - gz) < 0.015]
    mid = np.mean(np.percentile(n @ v, [2, 98]))
    front = np.median(n @ h)
    P = s.points[~colour_mask(s, "red")]
    P = P[np.isfinite(P).all(1)]
    P = P[(abs(P @ v - mid) < 0.07) & (abs(P[:, 2] - under) < 0.06)]
    board = np.median(P @ h)
    pegs = P[P @ h < front - 0.008]
    rise = np.clip(pegs[:, 2].max() - under, 0.015, 0.05) if len(pegs) > 5 else 0.03
    g = min(front + 0.026, board - 0.012) * h + mid * v + gz * Z
    robot.note("hammer", g=g, w=w, lo=lo, hi=hi, under=under, front=front, board=board, rise=rise)
    robot.gripper.open(min(0.11, w + 0.035))
    robot.move_to(aimed(g - 0.12 * h, h, 0))
    robot.wait(0.4)
    robot.zero()
    robot.move_to(aimed(g, h, 0), speed=0.035, max_force=5)
    robot.wait(0.4)
    robot.gripper.close(10, 0.03)
    gr = robot.gripper.close(40)
    if not gr.holding or gr.width < 0.008:
        raise RuntimeError("missed the hammer")
    robot.move_by(Z * (rise + 0.022), speed=0.025, max_force=18)
    m = robot.weigh()
    robot.note(
        "hammer weighed", m=m, torque=robot.torque, z=robot.position[2] - gz, thrust=robot.thrust
    )
    robot.move_to(aimed(g + Z * (rise + 0.018), h, 0), speed=0.025, max_force=8)
    for k in range(3):
        robot.move_to(
            aimed(g + Z * (rise + 0.018 + 0.012 * k) - 0.11 * h, h, 0), speed=0.035, max_force=4
        )
        if (g - robot.position) @ h > 0.095:
            break
        robot.move_by(0.012 * h, speed=0.03, max_force=8)
        robot.move_by(0.012 * Z, speed=0.03, max_force=8)
    else:
        raise RuntimeError("the hammer is caught")
    robot.move_by(-0.4 * h, speed=0.15)
    return gz - (lo + hi) / 2


def set_down(robot, pose, height, spare=0.025):
    """Come down by touch on to where `pose` is, from `height` above it, let go and rise."""
    robot.move_to(pose.moved(Z * height), speed=0.1, max_force=5)
    robot.wait(0.5)
    t = robot.probe(-Z, height + 0.025, force=2.5, speed=0.02)
    err = robot.position[2] - pose.position[2]
    robot.note(
        "set down", touched=t.touched, above=err, torque=robot.torque, width=robot.gripper.width
    )
    if not t.touched:
        raise RuntimeError("found no rest")
    if (
        err > 0.015
    ):  # one end touched first: ease the pinch, so that it swings level, and go on down
        robot.gripper.close(8)
        robot.probe(-Z, err, force=5, speed=0.015)
        err = robot.position[2] - pose.position[2]
        robot.note("second touch", above=err)
        if err > 0.035:
            raise RuntimeError("it rests too high to let go")
    robot.gripper.open(min(0.11, robot.gripper.width + spare), speed=0.03)
    robot.wait(0.4)
    robot.move_by(Z * 0.06, speed=0.035, max_force=15)


def run(robot):
    scenes = survey(robot)
    names = ("red", "yellow", "blue", "cyan")
    R = {n: rough(scenes, n) for n in names}
    if R["blue"] is None or R["red"] is None or R["cyan"] is None:
        scenes += survey(robot, 0.5)
        R = {n: rough(scenes, n) for n in names}
    robot.note("rough", **R)
    shelf = measure_shelf(robot, R["cyan"])
    bc, bu, rim = measure_basket(robot, R["blue"])
    if bu @ bc < 0:
        bu = -bu
    if (
        free(robot, aimed(bc + Z * 0.1, -bu, 1.57))
        > free(robot, aimed(bc + Z * 0.1, bu, 1.57)) + 0.015
    ):
        bu = -bu
    robot.move_to(aimed([bc[0], bc[1], rim + 0.4], bu, 1.2))
    robot.observe()
    # the hammer
    off = take_hammer(robot, R["red"])
    g = aimed(bc + bu * off + Z * 0.003, bu, np.pi / 2 - 0.005)
    robot.move_to(aimed([g.position[0], g.position[1], rim + 0.45], bu, 0.3), speed=0.4)
    robot.move_to(g.moved(Z * (rim - bc[2] + 0.3)), speed=0.2)
    robot.wait(0.5)
    robot.note("over basket", torque=robot.torque, force=robot.force, m=robot.weigh())
    robot.observe()
    if not robot.gripper.holding:
        raise RuntimeError("lost the hammer")
    set_down(robot, g, 0.07)
    robot.move_by(Z * (rim - bc[2] + 0.1), speed=0.12)
    s = look(robot, bc, bu, 1.3, 0.6)
    p = coloured(s, "red", 1)
    if len(p) < 50 or np.percentile(p[:, 2], 95) > rim:
        raise RuntimeError("the hammer is not in the basket")
    robot.note("hammer in basket", box=np.percentile(p, [1, 99], axis=0))
    # the wrench
    c = R["yellow"]
    if c is None:
        c = R["red"]
        c = rough([look(robot, [c[0], c[1], 0.85], level(c), 0.5, 1.2)], "yellow")
    h = level(c)
    s = look(robot, c, h, 0.9, 0.8)
    c = blob(s, "yellow").mean(0)
    s = look(robot, c, h, 1.35, 0.48)
    p = blob(s, "yellow")
    top = np.percentile(p[:, 2], 70)
    p = p[p[:, 2] > top - 0.004]
    cells = np.unique(np.round(p[:, :2] / 0.002), axis=0) * 0.002
    c = np.r_[cells.mean(0), 0]
    u = np.r_[np.linalg.svd(cells - c[:2], full_matrices=False)[2][0], 0]
    P = s.points[~colour_mask(s, "yellow")]
    bench = np.median(P[np.linalg.norm((P - c)[:, :2], axis=1) < 0.09, 2])
    if u @ h < 0:
        u = -u
    opts = []
    for d in (u, -u):
        t = (p - c) @ d
        spot, pit = shelf_spot(robot, shelf, -t.min(), t.max())
        opts.append((free(robot, aimed(c + Z * (bench + 0.1), d, pit)), d, spot, pit))
    _, u, spot, pit = opts[1] if opts[1][0] > opts[0][0] + 0.02 else opts[0]
    v = np.cross(Z, u)
    n = p[abs((p - c) @ u) < 0.012]
    a, b = np.percentile((n - c) @ v, [2, 98])
    g = c + v * (a + b) / 2 + u * 0.003 + Z * bench
    robot.note("wrench", g=g, u=u, top=top, w=b - a, spot=spot, pit=pit)
    robot.gripper.open(min(0.11, b - a + 0.035))
    robot.move_to(aimed(g + Z * 0.13, u, pit))
    robot.move_to(aimed(g + Z * 0.045, u, pit), speed=0.06)
    robot.wait(0.5)
    robot.zero()
    t = robot.probe(-Z, 0.055, force=1.5, speed=0.015)
    robot.note("bench", touched=t.touched, above=t.position[2] - bench)
    robot.move_to(
        aimed([g[0], g[1], max(t.position[2], bench + 0.005) + 0.002], u, pit),
        speed=0.02,
        max_force=6,
    )
    robot.wait(0.5)
    gr = robot.gripper.close(30, 0.03)
    gh = robot.position[2] - bench
    if not gr.holding or gr.width < 0.005:
        raise RuntimeError("missed the wrench")
    robot.move_by(Z * 0.045, speed=0.03, max_force=15)
    robot.note("wrench weighed", m=robot.weigh(), gh=gh, width=robot.gripper.width)
    robot.move_by(Z * 0.2, speed=0.15)
    sh = shelf[1]
    goal = aimed(spot + Z * gh, sh, pit)
    robot.move_to(goal.moved(Z * 0.075 - sh * 0.5), speed=0.4)
    robot.observe()
    if not robot.gripper.holding:
        raise RuntimeError("lost the wrench")
    robot.move_to(goal.moved(Z * 0.075), speed=0.12, max_force=5)
    set_down(robot, goal, 0.04)
    robot.move_by(-sh * 0.35, speed=0.12)
    s = look(robot, spot, sh, 0.45, 0.55)
    p = blob(s, "yellow")
    z = np.percentile(p[:, 2], [2, 98]) - shelf[0]
    robot.note("wrench on shelf", z=z, box=np.percentile(p, [1, 99], axis=0))
    if z[1] > top - bench + 0.012 or z[0] < -0.01:
        raise RuntimeError("the wrench does not lie flat on the shelf")
    return "both placed"
