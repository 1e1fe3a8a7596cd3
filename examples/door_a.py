# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 515. Only reformatted since.
import numpy as np

UP = np.array([0.0, 0.0, 1.0])


def unit(v):
    return np.asarray(v, float) / np.linalg.norm(v)


def see_lever(robot):
    """By camera: door point, outward normal, lever direction (to the free end), free end, rough hinge."""
    s = robot.observe()
    door = next(p for p in s.planes if abs(p.normal[2]) < 0.2)
    n = unit(door.normal * [1, 1, 0])
    c = [
        o
        for o in s.objects
        if o.bar is not None
        and abs(o.bar.axis[2]) < 0.3
        and 0.015 < (o.position - door.position) @ n < 0.12
        and 0.05 < o.bar.length < 0.25
    ]
    if not c:
        raise RuntimeError("no lever seen")
    o = max(c, key=lambda o: (o.shiny, len(o.points)))
    u = np.cross(UP, n)
    P = o.points[np.isfinite(o.points).all(axis=1)]
    a, h = P @ u, (P - door.position) @ n
    lo, hi = np.percentile(a, [1, 99])
    hb = np.median(h)
    stem = h < hb - 0.015
    if stem.sum() >= 8:
        sign = np.sign((lo + hi) / 2 - np.median(a[stem]))
    else:  # levers point to the middle of the door
        sign = np.sign(door.position @ u - (lo + hi) / 2)
    u = u * sign
    end = u * np.percentile(P @ u, 99) + n * (door.position @ n + hb) + UP * np.median(P[:, 2])
    edges = np.nanpercentile(door.points @ u, [0.3, 99.7])
    far = edges[
        np.argmax(abs(edges - np.median(P @ u)))
    ]  # the hinge is at the edge far from the lever
    hinge = u * far + n * (door.position @ n - 0.015)
    robot.note("seen", n=n, u=u, end=end, standoff=hb, stem=int(stem.sum()), hinge=hinge)
    return door.position, n, u, end, hinge


def touch(robot, d, dist, force=2.0):
    """Probe and return the point of first contact; raise if there is none."""
    c = robot.probe(d, dist, force=force)
    if not c.touched:
        raise RuntimeError("probe found nothing")
    return c.position


def grasp_lever(robot, door, n, u, end, inset=0.03):
    """Find a horizontal lever's height, depth and free end by touch; grasp it `inset` from the end."""

    def at(a, h, z):
        return u * a + n * (door @ n + h) + UP * z

    a0, h0, z0 = end @ u, (end - door) @ n, end[2]
    x = UP if robot.pose.rotation[2, 0] > 0 else -UP
    robot.gripper.open(0.06)
    robot.move_to(Pose.facing(at(a0 - 0.045, h0 + 0.045, z0), -n, x), speed=0.15)
    robot.wait(0.2)
    robot.zero()
    hin = max(h0 - 0.02, 0.012)
    robot.move_to(at(a0 - 0.045, hin, z0), speed=0.06)
    W = robot.gripper.width
    robot.move_by(UP * 0.008, max_force=2)
    zb = touch(robot, UP, 0.04)[2] - W / 2
    robot.move_to(at(a0 - 0.045, hin, zb + 0.027 - W / 2), speed=0.02, max_force=4)
    zt = touch(robot, -UP, 0.03, 1.5)[2] + W / 2
    z, dia = (zb + zt) / 2, zt - zb
    robot.note("height", z=z, dia=dia)
    if not 0.005 < dia < 0.035:
        raise RuntimeError("implausible lever diameter")
    robot.move_to(at(a0 - 0.045, hin, z), speed=0.02, max_force=5)
    robot.move_to(at(a0 - 0.045, h0 + 0.032, z), speed=0.06)
    robot.gripper.open(0.002)
    h = (touch(robot, -n, 0.05) - door) @ n - dia / 2
    robot.move_by(n * 0.008, speed=0.02, max_force=6)
    robot.move_to(at(a0 + 0.028, h + dia / 2 + 0.008, z), speed=0.06)
    robot.move_to(at(a0 + 0.028, h - 0.008, z), speed=0.03)
    a = touch(robot, -u, 0.05) @ u - 0.009
    robot.move_by(u * 0.005, speed=0.02, max_force=6)
    robot.gripper.open(dia + 0.03)
    robot.note("lever", end=at(a, h, z), standoff=h)
    robot.move_to(at(a - inset, max(h - 0.016, 0.01), z), speed=0.04)
    robot.wait(0.2)
    robot.zero()
    g = robot.gripper.close(force=35, speed=0.03)
    if not g.holding or g.width < 0.004:
        raise RuntimeError("missed the lever")


def log(robot, name, t):
    """Note how a compliant move went."""
    robot.note(
        name,
        ended=t.ended,
        dist=t.distance,
        deg=np.degrees(t.angle),
        force=t.force,
        axis=t.axis,
        centre=t.centre,
        width=robot.gripper.width,
    )


def run(robot):
    door, n, u, end, hinge = see_lever(robot)
    grasp_lever(robot, door, n, u, end)

    def radial():
        return (robot.position - hinge) * [1, 1, 0]

    r0, z0 = radial(), robot.position[2]
    axis = UP * np.sign(np.cross(UP, r0) @ n)

    def tangent():
        return unit(np.cross(axis, radial()))

    def opened():
        return float(np.arctan2(np.cross(r0, radial()) @ axis, r0 @ radial()))

    R0 = robot.pose.rotation
    t = move_compliantly(
        robot, -UP, 0.18, angle=np.radians(95), speed=0.025, max_force=27, axis=np.cross(u, -UP)
    )
    log(robot, "press", t)
    if t.ended not in ("end_stop", "blocked") or t.distance < 0.01:
        raise RuntimeError("lever did not reach its stop")
    down = unit(t.direction)
    hold = down * float(np.clip(t.force @ down - 3, 3, 20))
    way = tangent()
    p = move_compliantly(
        robot, way, 0.035, speed=0.02, max_force=27, hold=hold - way * (hold @ way), axis=UP
    )
    log(robot, "unlatch", p)
    if p.ended != "distance":
        raise RuntimeError("door did not unlatch")
    # Let the lever come back nearly level, now that the latch is clear.
    R = robot.pose.rotation
    share = (
        np.clip((z0 - robot.position[2]) / max(t.distance / t.angle, 0.03), 0, 1)
        if t.angle > 0.05
        else 0
    )
    back = float(np.arcsin(share)) * t.distance / max(t.angle, 0.05) - 0.003
    if back > 0.003:
        b = move_compliantly(robot, R @ R0.T @ UP, back, speed=0.025, max_force=27, axis=R[:, 2])
        log(robot, "lever back", b)
    unload_vertically(robot)
    q = move_compliantly(
        robot,
        tangent(),
        np.linalg.norm(r0) * (np.radians(42) - opened()),
        speed=0.035,
        max_force=27,
        axis=UP,
    )
    log(robot, "swing", q)
    deg = np.degrees(opened())
    robot.gripper.open(0.06, speed=0.05)
    robot.move_by(-robot.pose.rotation[:, 2] * 0.05, speed=0.05)
    robot.wait(1.0)
    robot.note("result", door_deg=deg, radius=np.linalg.norm(r0))
    if deg < 34:
        raise RuntimeError("door not open far enough")
    return dict(lever_deg=np.degrees(t.angle), door_deg=deg)


def unload_vertically(robot, timeout=5.0):
    """Give way up or down until a held, sprung lever rests on its own stop.
    A side load left over makes move_compliantly report `blocked`."""
    for tick in robot.servo(125):
        if abs(tick.force[2]) < 1.0 or tick.time > timeout:
            break
        tick.command(velocity=UP * float(np.clip(-0.0004 * tick.force[2], -0.004, 0.004)))
    robot.note("unloaded", force=robot.force)
