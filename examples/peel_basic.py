# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 518. Only reformatted since.
import numpy as np
from scipy.optimize import least_squares

PRESS = tunable("press", 5.9, 5.0, 7.0)
DURATION = tunable("duration", 36.0, 20.0, 42.0)
INSET = tunable("inset", 0.017, 0.012, 0.023)


def find_ridge(robot):
    """Find the long green thing. Returns ridge(s), the point on its top at s along it, and s at its ends."""
    scene = robot.observe()
    green = [
        o
        for o in scene.objects
        if float(o.color[1]) > 1.25 * max(float(o.color[0]), float(o.color[2]))
    ]
    if not green:
        raise RuntimeError("no cucumber seen")
    obj = max(green, key=lambda o: o.size[0])
    p = obj.points[np.isfinite(obj.points).all(axis=1)]
    u = np.array([obj.axes[0][0], obj.axes[0][1], 0.0])
    u /= np.linalg.norm(u)
    if u @ np.cross(robot.pose.rotation[:, 0], [0, 0, 1]) < 0:
        u = -u
    v = np.cross([0, 0, 1], u)
    s, w, z = p @ u, p @ v, p[:, 2]
    lo, hi = np.percentile(s, [0.1, 99.9])
    rows = []
    for c in np.linspace(lo + 0.024, hi - 0.024, 14):
        m = np.abs(s - c) < 0.006
        if m.sum() < 15:
            continue
        a, b = w[m], z[m]
        q = least_squares(
            lambda q: np.hypot(a - q[0], b - q[1]) - q[2],
            [a.mean(), b.max() - 0.02, 0.02],
            loss="soft_l1",
            f_scale=0.001,
        ).x
        if 0.007 < q[2] < 0.045:
            rows.append([c, q[0], q[1] + q[2], q[2]])
    if len(rows) < 6:
        raise RuntimeError("could not fit the cucumber")
    rows = np.array(rows)
    mid = (lo + hi) / 2
    fw = np.polyfit(rows[:, 0] - mid, rows[:, 1], 2)
    fz = np.polyfit(rows[:, 0] - mid, rows[:, 2], 3)
    robot.note(
        "ridge", ends=[float(lo), float(hi)], axis=u.tolist(), rows=np.round(rows, 4).tolist()
    )

    def ridge(t):
        return u * t + v * np.polyval(fw, t - mid) + np.array([0, 0, np.polyval(fz, t - mid)])

    return ridge, u, lo, hi


def stroke(robot, ridge, u, end, press, speed, stiffness):
    """From contact, follow ridge(s) up to s = end, holding the normal force with a PI velocity loop.
    On bumps the normal force is not the vertical one: it is the total times cos(friction angle),
    and the friction angle is the running mean of the lean of the force.
    Returns the forces measured while moving."""
    k = float(np.clip(stiffness, 2000, 8000))
    integral, last, lost, forces = 0.0, 0.0, 0, []
    lean, weight = 0.42 * 0.015, 0.015
    for t in robot.servo(200):
        dt, last = t.time - last, t.time
        down, drag = -t.force[2], t.force @ u
        if t.time > 1.5 and down > 2:
            lean += np.arctan2(drag, down) * speed * dt
            weight += speed * dt
        f = max(np.hypot(down, drag) * np.cos(lean / weight), 0.0)
        s = t.position @ u
        if s >= end:
            break
        lost = lost + 1 if f < 1 else 0
        if lost > 150 or f > 14 or robot.time > 56:
            raise RuntimeError("stroke failed at s=%.3f, force %.1f" % (s, f))
        e = (f - press) / k
        go = speed * float(np.clip((t.time - 0.6) / 0.5, 0, 1))
        go *= float(np.clip((end - s) / 0.004, 0.3, 1))
        if go > 0:
            forces.append(f)
            integral = float(np.clip(integral + 35 * e * dt, -0.006, 0.006))
        vel = go * (ridge(s + 0.001) - ridge(s - 0.001)) / 0.002
        if go > 0:
            vel[:2] += 2 * (ridge(s) - t.position)[:2]
        vel[2] = np.clip(vel[2] + 11 * e + integral, -0.008, 0.012)
        t.command(velocity=vel)
    return np.array(forces)


def run(robot):
    ridge, u, lo, hi = find_ridge(robot)
    start = ridge(lo + INSET)
    across = np.cross([0, 0, 1], u)
    above = Pose.facing(start + [0, 0, 0.05], (0, 0, -1), across)
    robot.move_to(above.moved([0, 0, max(0.0, robot.position[2] - above.position[2]) / 2]))
    robot.move_to(above)
    robot.move_to(start + [0, 0, 0.014], speed=0.02)
    robot.wait(0.3)
    robot.zero()
    c = robot.probe((0, 0, -1), 0.03, force=4.0, speed=0.004)
    if not c.touched:
        raise RuntimeError("missed the cucumber")
    robot.note("touch", dz=float(c.position[2] - start[2]), stiffness=c.stiffness)
    f = stroke(
        robot,
        ridge,
        u,
        hi - INSET,
        PRESS,
        min(0.015, (hi - lo - 2 * INSET) / DURATION),
        c.stiffness,
    )
    end = float(robot.position @ u)
    robot.move_by((0, 0, 0.03), speed=0.02, max_force=15)
    good = float(np.mean((f > 4.5) & (f < 7.5)))
    robot.score(good)
    robot.move_by((0, 0, 0.11))
    return dict(
        in_band=good,
        low=float(f.min()),
        high=float(f.max()),
        mean=float(f.mean()),
        length=float(hi - lo),
        start_gap=float(c.position @ u - lo),
        end_gap=float(hi - end),
    )
