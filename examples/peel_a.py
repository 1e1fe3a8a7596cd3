# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 513. Only reformatted since.
import numpy as np
from scipy.optimize import least_squares

PRESS = tunable("press", 6.0, 5.0, 7.0)
SPEED = tunable("speed", 0.018, 0.008, 0.03)
MARGIN = tunable("margin", 0.017, 0.012, 0.023)


def greenness(c):
    c = np.asarray(c, float)
    return (c[..., 1] - np.maximum(c[..., 0], c[..., 2])) / (c[..., 1] + 10)


def top_ridge(points, axis, margin):
    """Path along the top of a lying, gently bent round thing, to `margin` from each end.
    Fits circles to slices. Returns the path (n, 3), the length and the radius."""
    a = np.array([axis[0], axis[1], 0.0])
    a /= np.linalg.norm(a)
    b = np.cross([0, 0, 1.0], a)
    s, t, z = points @ a, points @ b, points[:, 2]
    lo, hi = np.percentile(s, [0.1, 99.9])
    rows = []
    for c in np.linspace(lo + 0.02, hi - 0.02, 15):
        m = abs(s - c) < 0.006
        if m.sum() < 15:
            continue
        tt, zz = t[m], z[m]
        r0 = np.clip(np.ptp(tt) / 2, 0.009, 0.035)
        f = least_squares(
            lambda p: np.hypot(tt - p[0], zz - p[1]) - p[2],
            [tt.mean(), zz.max() - r0, r0],
            loss="soft_l1",
            f_scale=0.001,
            bounds=([-9, -9, 0.008], [9, 9, 0.04]),
        )
        rows.append([c, f.x[0], f.x[1] + f.x[2], f.x[2]])
    rows = np.array(rows)
    if len(rows) < 8:
        raise RuntimeError("too little of the cucumber is visible")
    mid = (lo + hi) / 2
    ft = np.polyfit(rows[:, 0] - mid, rows[:, 1], 3)
    fz = np.polyfit(rows[:, 0] - mid, rows[:, 2], 3)
    u = np.linspace(lo + margin, hi - margin, 40)
    path = np.outer(u, a) + np.outer(np.polyval(ft, u - mid), b)
    path[:, 2] = np.polyval(fz, u - mid)
    print("ends", lo, hi, "slices", np.round(rows, 4).tolist())
    return path, hi - lo, float(np.median(rows[:, 3]))


def run(robot):
    scene = robot.observe()
    green = [o for o in scene.objects if greenness(o.color) > 0.2]
    if not green:
        raise RuntimeError("no cucumber seen")
    cuc = max(green, key=lambda o: len(o.points))
    pts = scene.points[cuc.mask & (greenness(scene.color) > 0.15)]
    pts = pts[np.isfinite(pts).all(axis=1)]
    axis = cuc.axes[0] * (1 if cuc.axes[0][0] > 0 else -1)
    path, length, radius = top_ridge(pts, axis, MARGIN)
    robot.note("ridge", start=path[0], end=path[-1], length=length, radius=radius)
    x = np.cross([0, 0, 1.0], path[3] - path[0])
    x /= np.linalg.norm(x)
    if x @ robot.pose.rotation[:, 0] < 0:
        x = -x
    above = Pose.facing(path[0] + [0, 0, 0.06], [0, 0, -1], x)
    robot.move_to(above)
    robot.move_to(path[0] + [0, 0, 0.015])
    robot.wait(0.3)
    robot.zero()
    follower = Follower(path, force=PRESS, speed=SPEED)
    log = []
    for tick in robot.servo():
        if follower.step(tick):
            break
        log.append([follower.progress, -tick.force @ follower.normal, *tick.position])
    robot.move_by([0, 0, 0.04], speed=0.02, max_force=15)
    robot.move_by([0, 0, 0.08])
    robot.move_by([0, 0.12, 0.03])
    robot.observe()
    log = np.array(log)
    cut = log[log[:, 0] > 0.01]
    good = float(np.mean((cut[:, 1] > 4.5) & (cut[:, 1] < 7.5)))
    robot.score(good)
    return dict(
        in_band=good,
        low=cut[:, 1].min(),
        high=cut[:, 1].max(),
        first=cut[0, 2:],
        last=cut[-1, 2:],
        length=length,
    )
