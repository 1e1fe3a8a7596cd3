# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 520. Only reformatted since.
import numpy as np

Z = np.array([0.0, 0.0, 1.0])


def find_lever(scene):
    """Door normal n, unit e along the lever towards its free end, that end (on the bar's axis, roughly),
    the lever's length, and a point on the door."""
    door = max([p for p in scene.planes if abs(p.normal[2]) < 0.2], key=lambda p: len(p.points))
    n = door.normal * [1, 1, 0]
    n /= np.linalg.norm(n)
    u = np.cross(Z, n)
    c = [
        o
        for o in scene.objects
        if 0.015 < (o.position - door.position) @ n < 0.12
        and abs(o.axes[0] @ u) > 0.7
        and 0.05 < o.size[0] < 0.25
    ]
    if not c:
        raise RuntimeError("no lever seen")
    o = max(c, key=lambda o: (o.shiny, len(o.points)))
    q = (o.points - door.position) @ np.array([u, n, Z]).T
    front = np.percentile(q[:, 1], 75)
    bar = q[q[:, 1] > front - 0.014]
    neck = q[q[:, 1] < front - 0.02]
    lo, hi = np.percentile(bar[:, 0], [0.5, 99.5])
    mid = (lo + hi) / 2
    pivot_high = np.median(neck[:, 0]) > mid if len(neck) > 8 else mid > 0
    e = -u if pivot_high else u
    end = (
        door.position
        + u * (lo if pivot_high else hi)
        + n * (front - 0.005)
        + Z * (np.mean(np.percentile(bar[:, 2], [3, 97])) - 0.001)
    )
    return n, e, end, hi - lo, door.position


def touch(robot, direction, distance, force=2.5):
    """Probe, and return where it first touched; raise if it did not."""
    c = robot.probe(direction, distance, force=force, speed=0.008)
    if not c.touched:
        raise RuntimeError("probe found nothing")
    return c.position


def grasp_lever(robot, n, e, end, door, inset=0.03):
    """Feel a horizontal bar's front, free end and height, and grasp it `inset` from the end."""
    g = end - e * inset
    robot.gripper.open(0.004)
    robot.move_to(Pose.facing(g + n * 0.04, -n, Z), speed=0.15)
    robot.zero()
    robot.move_to(g + n * 0.025)
    front = touch(robot, -n, 0.045)
    g = g + n * ((front - g) @ n)
    depth = min(0.02, (front - door) @ n - 0.012)
    robot.move_to(g + n * 0.008)
    side = g + e * (inset + 0.009 + 0.018)
    robot.move_to(side + n * 0.008)
    robot.move_to(side - n * min(depth, 0.015))
    p = touch(robot, -e, 0.04)
    g = g + e * ((p - g) @ e - 0.009 - inset)
    robot.move_by(e * 0.005)
    robot.move_by(n * 0.023)
    robot.gripper.open(0.045)
    robot.move_to(g + n * 0.008)
    g = g - n * depth
    robot.move_to(g)
    robot.zero()
    a = touch(robot, Z, 0.03, 2.0)
    robot.move_to(g, max_force=8)
    b = touch(robot, -Z, 0.03, 2.0)
    g[2] = (a[2] + b[2]) / 2
    robot.note(
        "lever",
        grasp=g,
        diameter=robot.gripper.width - (a[2] - b[2]),
        end_vs_camera=(g + e * inset - end) @ e,
    )
    robot.move_to(g, max_force=8)
    robot.zero()
    robot.gripper.close(force=40, speed=0.02)
    robot.note("grasped", width=robot.gripper.width, force=robot.force)
    if not robot.gripper.holding or robot.gripper.width < 0.004:
        raise RuntimeError("no grasp")


def run(robot):
    n, e, end, length, door = find_lever(robot.observe())
    grasp_lever(robot, n, e, end, door)
    ax = np.cross(e, -Z)
    t = move_compliantly(robot, -Z, 0.16, angle=np.radians(95), speed=0.02, max_force=25, axis=ax)
    robot.note(
        "pressed",
        ended=t.ended,
        deg=np.degrees(t.angle),
        dist=t.distance,
        force=t.force,
        centre=t.centre,
    )
    if t.ended not in ("end_stop", "blocked") or t.distance < 0.01:
        raise RuntimeError("lever did not reach its stop")
    hold = t.direction * float(np.clip(t.force @ t.direction - 1.5, 3, 17))
    # The lever points towards the hinge, unless the door's middle says otherwise.
    toward = e if (door - (end - e * length)) @ e > 0 else -e
    hinge = np.cross(-toward, n)
    R0 = robot.pose.rotation
    d = move_compliantly(
        robot, n, 0.4, angle=np.radians(39), speed=0.03, max_force=27, hold=hold, axis=hinge
    )
    robot.note(
        "pulled",
        ended=d.ended,
        deg=np.degrees(d.angle),
        dist=d.distance,
        force=d.force,
        centre=d.centre,
        width=robot.gripper.width,
    )
    if abs(d.angle) < np.radians(31):
        raise RuntimeError("door did not open")
    # Let the lever come back up before letting go, so that it does not snap.
    R = robot.pose.rotation @ R0.T
    b = move_compliantly(
        robot, -(R @ t.direction), t.distance * 0.93, speed=0.02, max_force=25, axis=-(R @ ax)
    )
    robot.note("lever back", ended=b.ended, deg=np.degrees(b.angle), force=b.force)
    robot.gripper.open(0.06, speed=0.04)
    robot.move_by(-robot.pose.rotation[:, 2] * 0.05, speed=0.05)
    robot.wait(1)
    s = robot.observe()
    return dict(
        lever=np.degrees(t.angle),
        door=np.degrees(d.angle),
        planes=[
            (round(float(np.degrees(np.arccos(np.clip(p.normal @ n, -1, 1)))), 1), len(p.points))
            for p in s.planes
            if abs(p.normal[2]) < 0.2
        ],
    )
