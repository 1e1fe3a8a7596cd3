# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 501. Only reformatted since.
import numpy as np

Z = np.array([0, 0, 1.0])


def find_rack_and_boxes(scene):
    """Return (u along the rack, n into the rack, offset of its front along n, cardboard things)."""
    blue = [t for t in scene.things if float(t.color[2]) > 1.5 * float(t.color[0]) + 10]
    boxes = [
        t
        for t in scene.things
        if float(t.color[0]) > 1.4 * float(t.color[2]) and t.size[1] > 0.02 and t.top > 0.015
    ]
    if not blue or not boxes:
        raise RuntimeError("rack or boxes not seen")
    rack = max(blue, key=lambda t: t.size[0])
    u = np.array([rack.axes[0][0], rack.axes[0][1], 0.0])
    u /= np.linalg.norm(u)
    n = np.cross(Z, u)
    if n @ (rack.position - np.mean([b.position for b in boxes], axis=0)) < 0:
        u, n = -u, -n
    p = rack.points
    p = p[(p[:, 2] > 0.005) & (p[:, 2] < 0.022)]
    front = rack.position @ n - rack.size[1] / 2
    p = p[np.abs(p @ n - front) < 0.012]
    if len(p) > 100 and np.ptp(p @ u) > 0.15:
        a, b = p @ u, p @ n
        k = np.ones(len(p), bool)
        for _ in range(4):
            c = np.polyfit(a[k], b[k], 1)
            r = b - np.polyval(c, a)
            k = np.abs(r) < max(2 * r[k].std(), 0.0005)
        u = u + c[0] * n
        u /= np.linalg.norm(u)
        n = np.cross(Z, u)
        front = float(np.median(p[k] @ n))
    return u, n, front, boxes


def slide(robot, n, distance, limit=20.0, speed=0.016):
    """Push along n by distance, or until limit newtons. Returns the sliding force."""
    start = robot.position
    fs = []
    for tick in robot.servo():
        f = float(tick.force @ n)
        fs.append(f)
        if (
            (tick.position - start) @ n >= distance
            or np.linalg.norm(tick.force) > limit
            or tick.time > distance / speed * 2 + 2
        ):
            break
        tick.command(velocity=n * speed)
    return float(np.median(fs[-40:]))


def push_flush(robot, box, u, n, front):
    """Push an upright box flat against a wall, low down with two spread fingers. Returns the estimated gap."""
    i = int(abs(box.axes[1] @ n) > abs(box.axes[0] @ n))
    m = np.array(box.axes[i]) * np.sign(box.axes[i] @ n)
    depth, width = box.size[i], box.size[1 - i]
    skew = float(np.arctan2(np.cross(m, n)[2], m @ n))
    spread = float(np.clip(0.5 * width - 0.008, 0.0, 0.07))
    z = max(0.012, box.top - 0.067)
    c = np.array([box.position[0], box.position[1], z])
    start = c - m * (depth / 2 + 0.009 + 0.014)
    # the wrist camera is kept on the side away from the rack
    pose = Pose.facing(start, -Z, -np.cross(m, Z))
    high = max(box.top + 0.05, 0.12)
    robot.gripper.open(spread)
    robot.move_to(pose.moved(Z * (high - z)))
    robot.zero()
    robot.move_to(pose, max_force=5.0)
    if robot.position[2] > z + 0.003:
        raise RuntimeError("blocked on the way down")
    goal = front - depth - 0.009
    # meet the box, then steer it square while it slides
    slide(robot, m, 0.017)
    room = goal - robot.position @ n - 0.010 - width / 2 * abs(np.sin(skew))
    if room > 0.01:
        run_ = min(room, max(0.03, abs(skew) * 0.15))
        d = (m + n) / np.linalg.norm(m + n)
        robot.move_to(Pose.facing(robot.position + d * run_, -Z, -u), speed=0.016, max_force=20.0)
    left = goal - robot.position @ n - 0.009
    drag = slide(robot, n, left) if left > 0.003 else float(robot.force @ n)
    force = float(np.clip(2.3 * drag, 14.0, 23.0))
    for attempt in range(2):
        res = push_home(
            robot, n, max(goal - robot.position @ n, 0) + 0.02, force=force, speed=0.005
        )
        gap = float(goal - res.position @ n)
        x = -robot.pose.rotation[:, 0]
        robot.note(
            "home",
            ended=res.ended,
            drag=drag,
            force=robot.force.round(2).tolist(),
            gap=gap,
            turned=res.turned,
            yaw_error=float(np.degrees(np.arcsin(x @ n))),
            tip=res.position.round(4).tolist(),
        )
        if res.ended == "stopped" and gap < 0.006:
            break
        force = min(force + 6, 24.0)
    robot.move_by(-n * 0.003, speed=0.006, max_force=28.0)
    robot.move_by(-n * 0.012, speed=0.018, max_force=10.0)
    robot.move_by(Z * (high - robot.position[2]))
    return gap if res.ended != "distance" else 1.0


def run(robot):
    u, n, front, boxes = find_rack_and_boxes(robot.observe())
    robot.note(
        "rack", angle=float(np.degrees(np.arctan2(u[1], u[0]))), front=front, boxes=len(boxes)
    )
    boxes.sort(key=lambda b: b.position @ u)
    p = robot.position
    robot.move_to(Pose.facing(p, -Z, -n))
    robot.move_to(Pose.facing(p, -Z, -u))
    gaps = [push_flush(robot, b, u, n, front) for b in boxes]
    robot.move_by(Z * 0.15 - n * 0.03)
    if max(abs(g) for g in gaps) > 0.008:
        raise RuntimeError(f"a box is not home: {gaps}")
    return gaps
