# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 516. Only reformatted since.
import numpy as np

Z = np.array([0.0, 0.0, 1.0])


def unit(v):
    return v / np.linalg.norm(v)


def see_lever(robot):
    """Return door point, door normal, direction to the lever's free end, that end, bar length, camera position."""
    s = robot.observe()
    door = max([p for p in s.planes if abs(p.normal[2]) < 0.2], key=lambda p: p.size[0] * p.size[1])
    n = unit(door.normal * [1, 1, 0])
    u = np.cross(Z, n)
    c = [
        o
        for o in s.objects
        if 0.015 < (o.position - door.position) @ n < 0.13
        and 0.05 < o.size[0] < 0.25
        and abs(o.axes[0][2]) < 0.4
    ]
    if not c:
        raise RuntimeError("no lever seen")
    o = max(c, key=lambda o: (o.shiny, len(o.points)))
    P = o.points[np.isfinite(o.points).all(axis=1)]
    d = (P - door.position) @ n
    front = np.percentile(d, 70)
    bar, stem = P[d > front - 0.012], P[d < front - 0.018]
    ref = np.median(stem @ u) if len(stem) >= 4 else None
    if ref is not None:
        if ref > np.median(bar @ u):
            u = -u
    elif (door.position - o.position) @ u < 0:
        u = -u
    lo, hi = np.percentile(bar @ u, [1, 99])
    m = np.median(bar, axis=0)
    end = m + u * (hi - m @ u)
    robot.note("seen", end=end, u=u, n=n, length=hi - lo, standoff=front, stem=len(stem))
    return door.position, n, u, end, hi - lo, s.camera.position


def touch(robot, direction, distance):
    """Probe gently; raise if nothing is there."""
    c = robot.probe(direction, distance, force=2.0, speed=0.01)
    if not c.touched:
        raise RuntimeError("probe found nothing")
    return c.position


def feel_lever(robot, door, n, u, end, cam):
    """Touch the lever's front, top and end. Return the centre of its free end and its diameter."""
    x = Z if robot.pose.rotation[2, 0] > 0 else -Z
    p = end - 0.045 * u
    robot.gripper.open(0.006)
    robot.move_to(Pose.facing(p + 0.045 * n, -n, x), speed=0.15)
    robot.zero()
    f = touch(robot, -n, 0.07)
    robot.move_by(0.008 * n)
    # The camera's error on metal lies along its ray.
    ray = unit(end - cam)
    if abs(ray @ n) > 0.3:
        end = end + ray * np.clip(((f - end) @ n - 0.002) / (ray @ n), -0.025, 0.025)
    end = end + n * ((f - end) @ n)
    w = 0.046
    robot.gripper.open(w)
    p = end - 0.04 * u
    robot.move_to(p + 0.008 * n)
    robot.move_to(p - 0.018 * n, speed=0.02)
    w = robot.gripper.width
    bottom = touch(robot, Z, 0.035)[2] - w / 2
    robot.move_to(p - 0.018 * n, speed=0.02)
    top = touch(robot, -Z, 0.035)[2] + w / 2
    robot.note("sides", top=top, bottom=bottom)
    dia = float(np.clip(top - bottom, 0.008, 0.03))
    end[2] = bottom + dia / 2
    robot.move_to(end - 0.04 * u - 0.018 * n, speed=0.02)
    robot.move_to(end + 0.03 * u - 0.016 * n, speed=0.02)
    robot.gripper.open(0.002)
    e = touch(robot, -u, 0.05) - 0.009 * u
    robot.move_by(0.005 * u, speed=0.02)
    robot.gripper.open(w)
    end = end + u * ((e - end) @ u) - n * dia / 2
    robot.note("felt", end=end, diameter=dia, standoff=(end - door) @ n)
    return end, dia


def run(robot):
    door, n, u, end, length, cam = see_lever(robot)
    end, dia = feel_lever(robot, door, n, u, end, cam)
    depth = min(0.014, (end - door) @ n - 0.012)
    robot.move_to(end - 0.03 * u - depth * n, speed=0.02)
    robot.zero()
    g = robot.gripper.close(force=40, speed=0.02)
    robot.note("grasp", width=g.width, force=robot.force)
    if not g.holding or g.width < 0.005:
        raise RuntimeError("no lever in the grip")
    R0 = robot.pose.rotation
    t = move_compliantly(robot, -Z, 0.2, angle=1.6, speed=0.02, max_force=22, axis=n)
    robot.note(
        "pressed",
        ended=t.ended,
        deg=np.degrees(t.angle),
        force=t.force,
        centre=t.centre,
        dist=t.distance,
    )
    if t.ended not in ("end_stop", "blocked") or t.distance < 0.01:
        raise RuntimeError("lever did not reach its stop")
    R1 = robot.pose.rotation
    down = t.direction
    hold = down * float(np.clip(t.force @ down - 1.0, 3, 18))
    a = move_compliantly(
        robot, n, 0.4, angle=np.radians(40), speed=0.03, max_force=24, hold=hold, axis=Z
    )
    R2 = robot.pose.rotation
    n2 = R2 @ R1.T @ n
    opened = np.degrees(np.arccos(np.clip(unit(n2 * [1, 1, 0]) @ n, -1, 1)))
    robot.note(
        "pulled",
        ended=a.ended,
        deg=np.degrees(a.angle),
        tool_deg=opened,
        force=a.force,
        centre=a.centre,
        dist=a.distance,
    )
    if opened < 31:
        raise RuntimeError("door not open far enough")
    # Let the lever come back up before letting go.
    b = move_compliantly(
        robot,
        -(R2 @ R1.T @ down),
        0.9 * t.distance,
        angle=0.9 * abs(t.angle),
        speed=0.03,
        max_force=22,
        axis=unit(n2 * [1, 1, 0]),
    )
    robot.note("raised", ended=b.ended, deg=np.degrees(b.angle), force=b.force)
    robot.gripper.open(0.06, speed=0.04)
    robot.move_by(-0.05 * robot.pose.rotation[:, 2], speed=0.03)
    robot.wait(1.0)
    s = robot.observe()
    seen = [
        (
            round(float(np.degrees(np.arccos(np.clip(p.normal @ n, -1, 1)))), 1),
            np.round(p.size, 2).tolist(),
        )
        for p in s.planes
        if abs(p.normal[2]) < 0.2
    ]
    return dict(lever_deg=float(np.degrees(t.angle)), door_deg=float(opened), planes_turned=seen)
