# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 504. Only reformatted since.
import numpy as np

UP = np.array([0, 0, 1.0])
DOWN = -UP


def along(a):
    return np.array([np.cos(a), np.sin(a), 0.0])


def across(a):
    return np.array([-np.sin(a), np.cos(a), 0.0])


def yaw_of(pose):
    return float(np.arctan2(pose.rotation[1, 0], pose.rotation[0, 0]))


def rack_front(scene):
    """A point on the front (-y side) of the blue rack's base, and the yaw of that face."""
    P = scene.points.reshape(-1, 3)
    C = scene.color.reshape(-1, 3).astype(float)
    Q = P[(C[:, 2] > 1.6 * C[:, 0]) & (C[:, 2] > 40) & np.isfinite(P[:, 0])]
    Q = Q[(Q[:, 2] > 0.005) & (Q[:, 2] < 0.024)]
    keep = np.ones(len(Q), bool)
    for tol in (0.03, 0.015, 0.008, 0.005, 0.005):
        k = np.polyfit(Q[keep, 0], Q[keep, 1], 1)
        keep = abs(Q[:, 1] - np.polyval(k, Q[:, 0])) < tol
    x = Q[keep, 0].mean()
    return np.array([x, np.polyval(k, x), 0.0]), float(np.arctan(k[0]))


def find_boxes(scene, yaw):
    """Cardboard-coloured things as upright rectangles; their yaw is within 45 degrees of `yaw`."""
    out = []
    for t in scene.things:
        r, g, b = [float(v) for v in t.color]
        if not (r > g > b and r > 1.4 * b) or len(t.points) < 120 or t.top < 0.015:
            continue
        P = t.points[t.points[:, 2] > 0.006]
        best = None
        for a in yaw + np.radians(np.arange(-45, 45, 0.5)):
            u = np.percentile(P @ along(a), [1, 99])
            v = np.percentile(P @ across(a), [1, 99])
            area = (u[1] - u[0]) * (v[1] - v[0])
            if best is None or area < best[0]:
                best = (area, a, u, v)
        _, a, u, v = best
        out.append(
            dict(
                c=along(a) * u.mean() + across(a) * v.mean(),
                yaw=float(a),
                w=float(u[1] - u[0]),
                d=float(v[1] - v[0]),
                top=float(t.top),
            )
        )
    return out


def push_flush(robot, box, point, yaw, safe):
    """Push a box low down with two spread fingers, square it on the way, and seat it compliantly on a wall."""
    n = across(yaw)
    a = box["yaw"]
    m = across(a)
    z = max(0.014, box["top"] - 0.062)
    face = box["c"] - m * (box["d"] / 2 + 0.009)
    start = face - m * 0.024
    robot.gripper.open(float(np.clip(box["w"] - 0.038, 0.01, 0.11)))
    robot.move_to(Pose.facing(start + UP * safe, DOWN, along(a)))
    robot.move_to(start + UP * z, speed=0.1)
    robot.wait(0.15)
    robot.zero()
    robot.move_by(m * 0.018, speed=0.02, max_force=15)
    gap = float((point - box["c"]) @ n - box["d"] / 2)
    home = box["c"] + n * (gap - box["d"] / 2 - 0.009) + UP * z
    goal = home - n * 0.009
    loads = []
    p0 = robot.position.copy()
    L = float((goal - p0) @ n)
    if L > 0.005:
        for tick in robot.servo():
            e = goal - tick.position
            left = float(e @ n)
            f = float(tick.force @ n)
            if left < 0.001 or np.linalg.norm(tick.force) > 20 or tick.time > 20:
                break
            if left < L - 0.012:
                loads.append(f)
            w = np.clip((yaw - yaw_of(tick.pose)) * 0.02 / max(left - 0.01, 0.01), -0.12, 0.12)
            tick.command(
                velocity=e / np.linalg.norm(e) * (0.02 if left > 0.006 else 0.01), angular=UP * w
            )
    slide = float(np.median(loads)) if loads else 4.0
    force = float(np.clip(2.5 * slide + 4, 14, 23))
    r = push_home(
        robot, n, max(0.0, float((home - robot.position) @ n)) + 0.025, force=force, speed=0.006
    )
    if r.ended != "stopped" or abs(yaw_of(robot.pose) - yaw) > np.radians(0.6):
        robot.note("again", ended=r.ended, off=np.degrees(yaw_of(robot.pose) - yaw))
        robot.move_by(-n * 0.002, speed=0.01, max_force=28)
        r = push_home(robot, n, 0.015, force=min(force + 5, 24), speed=0.004)
    res = dict(
        ended=r.ended,
        slide=round(slide, 2),
        short_mm=round(float((home - robot.position) @ n) * 1e3, 2),
        off_deg=round(float(np.degrees(yaw_of(robot.pose) - yaw)), 3),
        force=robot.force.round(2).tolist(),
        torque=robot.torque.round(3).tolist(),
        tip=robot.position.round(4).tolist(),
    )
    robot.note("seated", **res)
    robot.move_by(-n * 0.003, speed=0.008, max_force=28)
    robot.move_by(-n * 0.022, speed=0.04, max_force=10)
    robot.move_by(UP * (safe - robot.position[2]), speed=0.15)
    return res


def run(robot):
    first = robot.pose
    s = robot.observe()
    point, yaw = rack_front(s)
    boxes = find_boxes(s, yaw)
    print("rack", point, np.degrees(yaw), boxes)
    if not boxes:
        raise RuntimeError("no boxes seen")
    safe = max(b["top"] for b in boxes) + 0.04
    boxes.sort(key=lambda b: -b["c"] @ across(yaw))
    res = [push_flush(robot, b, point, yaw, safe) for b in boxes]
    robot.move_to(first)
    for b in find_boxes(robot.observe(), yaw):
        print("after", b, "gap by camera", (point - b["c"]) @ across(yaw) - b["d"] / 2)
    return res
