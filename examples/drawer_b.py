# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 502. Only reformatted since.
import numpy as np

UP = np.array([0.0, 0.0, 1.0])


def find_handle(scene):
    """Return (bar object, front plane): a horizontal bar standing off a vertical face, shiny preferred."""
    found = []
    for o in scene.objects:
        if o.bar is None or abs(o.bar.axis[2]) > 0.3:
            continue
        for p in scene.planes:
            if abs(p.normal[2]) > 0.2 or abs(p.normal @ o.bar.axis) > 0.3:
                continue
            gap = (o.position - p.position) @ p.normal
            off = np.nanmin(np.linalg.norm(p.points - (o.position - gap * p.normal), axis=1))
            if 0.008 < gap < 0.1 and off < 0.03:
                found.append((gap + off - float(o.shiny), o, p))
    if not found:
        raise RuntimeError("no handle seen")
    return min(found, key=lambda f: f[0])[1:]


def grasp_bar(robot, bar, face, force=30.0):
    """Find a horizontal bar's height and depth by touch, and grip it. Returns the outward normal."""
    n = face.normal * [1, 1, 0]
    n /= np.linalg.norm(n)
    c = bar.position.copy()
    gap = (c - face.position) @ face.normal
    opening = UP if robot.pose.rotation[2, 0] > 0 else -UP
    robot.gripper.open(0.06)
    robot.move_to(Pose.facing(c + 0.07 * n, -n, opening))
    robot.move_to(c + 0.02 * n)
    robot.wait(0.2)
    robot.zero()
    robot.probe(-n, 0.02 + gap - 0.008, speed=0.015)
    if np.linalg.norm(robot.force) > 1.5:
        robot.move_by(0.004 * n, max_force=15)
    mid = robot.position.copy()
    w = robot.gripper.width
    z = []
    for s in (-1, 1):
        t = robot.probe(s * UP, 0.045, speed=0.01)
        if not t.touched:
            raise RuntimeError("bar not felt between the fingers")
        z.append(t.position[2])
        robot.move_to(mid, speed=0.02, max_force=15)
    c[2] = mid[2] = np.mean(z)
    d = w - (z[1] - z[0])
    robot.note("bar height", z=c[2], diameter=d)
    if not 0.003 < d < 0.04:
        raise RuntimeError("implausible bar diameter")
    robot.move_to(c + 0.03 * n)
    robot.gripper.open(0.003)
    t = robot.probe(-n, 0.03 + gap, speed=0.01)
    if not t.touched:
        raise RuntimeError("bar front not felt")
    c = t.position - d / 2 * n
    gap = (c - face.position) @ face.normal
    robot.note("bar centre", centre=c.tolist(), gap=gap)
    if gap < 0.008:
        raise RuntimeError("touched the face rather than the bar")
    robot.move_by(0.006 * n, max_force=15)
    robot.gripper.open(d + 0.02)
    robot.move_to(c - min(0.015, gap - 0.006) * n, speed=0.02)
    robot.zero()
    g = robot.gripper.close(force, speed=0.02)
    robot.note("grasp", width=g.width, force=robot.force.tolist())
    if not g.holding or g.width < 0.003:
        raise RuntimeError("no grasp")
    return n


def run(robot):
    bar, face = find_handle(robot.observe())
    n = grasp_bar(robot, bar, face)
    start = robot.position.copy()
    t = move_compliantly(robot, n, 0.125, speed=0.02, max_force=25)
    pulled = float((robot.position - start) @ n)
    held = robot.gripper.holding
    robot.note(
        "pull",
        ended=t.ended,
        pulled=pulled,
        held=held,
        width=robot.gripper.width,
        force=t.force.tolist(),
    )
    fronts = [
        round(float((p.position - face.position) @ n), 4)
        for p in robot.observe().planes
        if p.normal @ n > 0.95
    ]
    if pulled < 0.1 or not held:
        raise RuntimeError("drawer not opened: " + t.ended)
    return dict(pulled=pulled, ended=t.ended, face_offsets=fronts)
