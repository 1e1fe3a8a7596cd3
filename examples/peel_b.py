# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 514. Only reformatted since.
import numpy as np
from scipy.optimize import least_squares

PRESS = tunable("press", 6.0, 5.0, 7.0)
INSET = tunable("inset", 0.017, 0.012, 0.023)
SPEED = tunable("speed", 0.015, 0.008, 0.02)


def find_cucumber(scene):
    """The largest long green object."""
    for o in scene.objects:
        r, g, b = [float(c) for c in o.color]
        if g > 1.3 * r and g > 1.3 * b and o.size[0] > 0.08:
            return o
    raise RuntimeError("no cucumber in sight")


def top_line(robot, obj, inset):
    """Points along the top of a lying, gently bent round thing, `inset` short of each end."""
    a = np.array([obj.axes[0][0], obj.axes[0][1], 0.0])
    a /= np.linalg.norm(a)
    if a[0] < 0:
        a = -a
    up = np.array([0.0, 0.0, 1.0])
    b = np.cross(up, a)
    o = np.array([obj.position[0], obj.position[1], 0.0])
    p = obj.points - o
    s, t, z = p @ a, p @ b, p[:, 2]
    lo, hi = np.percentile(s, [0.1, 99.9])
    rows = []
    for c in np.linspace(lo + 0.022, hi - 0.022, 14):
        m = np.abs(s - c) < 0.006
        if m.sum() < 15:
            continue
        tt, zz = t[m], z[m]
        f = least_squares(
            lambda q: np.hypot(tt - q[0], zz - q[1]) - q[2],
            [np.median(tt), zz.max() - 0.02, 0.02],
            loss="soft_l1",
            f_scale=0.001,
        )
        if 0.008 < f.x[2] < 0.04:
            rows.append([c, f.x[0], f.x[1] + f.x[2], f.x[2]])
    if len(rows) < 6:
        raise RuntimeError("too few round sections")
    rows = np.array(rows)
    robot.note(
        "sections (s, t, top, radius) mm",
        rows=np.round(rows * 1000, 1).tolist(),
        lo=float(lo),
        hi=float(hi),
    )
    ft = np.polyfit(rows[:, 0], rows[:, 1], 3)
    fz = np.polyfit(rows[:, 0], rows[:, 2], 3)
    ss = np.linspace(lo + inset, hi - inset, 30)
    return o + np.outer(ss, a) + np.outer(np.polyval(ft, ss), b) + np.outer(np.polyval(fz, ss), up)


def run(robot):
    cucumber = find_cucumber(robot.observe())
    path = top_line(robot, cucumber, INSET)
    d = path[2] - path[0]
    x = np.cross([0, 0, 1.0], d)
    x /= np.linalg.norm(x)
    if x @ robot.pose.rotation[:, 0] < 0:
        x = -x
    home = robot.pose
    above = Pose.facing(path[0] + [0, 0, 0.04], (0, 0, -1), x)
    robot.move_to(above)
    robot.move_by((0, 0, -0.028), speed=0.02)
    robot.wait(0.2)
    robot.zero()
    follower = Follower(path, force=PRESS, speed=SPEED)
    log = []
    for tick in robot.servo():
        done = follower.step(tick)
        log.append([follower.progress, float(-tick.force @ follower.normal), *tick.position])
        if done:
            break
    robot.move_by(np.array(follower.normal) * 0.03, speed=0.02, max_force=15)
    robot.move_by((0, 0, 0.04))
    robot.move_to(home)
    robot.observe()
    log = np.array(log)
    cut = log[(log[:, 0] > 0.005) & (log[:, 0] < 0.995)]
    share = float(np.mean((cut[:, 1] > 4.5) & (cut[:, 1] < 7.5)))
    robot.score(share)
    result = dict(
        in_band=share,
        low=float(cut[:, 1].min()),
        high=float(cut[:, 1].max()),
        start=cut[0, 2:].tolist(),
        end=cut[-1, 2:].tolist(),
        planned=[path[0].tolist(), path[-1].tolist()],
    )
    if share < 0.97:
        raise RuntimeError(f"force left the cutting band: {result}")
    return result
