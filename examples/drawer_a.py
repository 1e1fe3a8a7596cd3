# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 501. Only reformatted since.
import numpy as np

UP = np.array([0.0, 0.0, 1.0])


def find_handle(scene):
    """Return (handle, front): a horizontal bar standing off a vertical plane, shiny preferred."""
    found = []
    for o in scene.objects:
        if o.bar is None or abs(o.bar.axis[2]) > 0.3:
            continue
        for p in scene.planes:
            if abs(p.normal[2]) > 0.3 or abs(p.normal @ o.bar.axis) > 0.3:
                continue
            d = o.position - p.position
            gap = d @ p.normal
            if 0.012 < gap < 0.12 and all(
                abs(d @ p.axes[i]) < p.size[i] / 2 + 0.01 for i in (0, 1)
            ):
                found.append((not o.shiny, float(np.linalg.norm(d)), o, p))
    if not found:
        raise RuntimeError("no handle in front of a vertical face")
    return min(found, key=lambda f: f[:2])[2:]


def grasp_bar(robot, handle, front):
    """Grasp a horizontal bar off a vertical face, after finding its height and depth by touch."""
    n = np.array([front.normal[0], front.normal[1], 0.0])
    n /= np.linalg.norm(n)
    gap = lambda p: float((p - front.position) @ n)
    c = np.array(handle.position)
    g = gap(c)
    opening = UP if robot.pose.rotation[2, 0] > 0 else -UP
    robot.gripper.open(0.06)
    robot.move_to(Pose.facing(c + 0.06 * n, -n, opening))
    robot.wait(0.2)
    robot.zero()
    inside = c + n * (max(g - 0.018, 0.009) - g)
    robot.move_to(inside, max_force=4)
    w = robot.gripper.width
    a = robot.probe(-UP, 0.045, force=2.5, speed=0.01)
    robot.move_to(inside, max_force=10)
    b = robot.probe(UP, 0.045, force=2.5, speed=0.01)
    robot.move_to(inside, max_force=10)
    if not (a.touched and b.touched):
        raise RuntimeError("bar is not between the fingers")
    dia = w - (b.position[2] - a.position[2])
    c[2] = (a.position[2] + b.position[2]) / 2
    robot.note("bar height", z=c[2], diameter=dia)
    if not 0.003 < dia < 0.04:
        raise RuntimeError("implausible bar diameter")
    out = c + n * (0.025 + dia / 2)
    robot.move_to(out)
    robot.gripper.open(0.002)
    robot.zero()
    f = robot.probe(-n, 0.05, force=2.5, speed=0.008)
    if not f.touched:
        raise RuntimeError("missed the front of the bar")
    c = f.position - n * dia / 2
    robot.note("bar centre", centre=c, gap=gap(c))
    robot.move_by(n * 0.006, max_force=10)
    robot.gripper.open(dia + 0.025)
    robot.move_to(c - n * min(0.014, gap(c) - 0.007), max_force=4)
    grasp = robot.gripper.close(force=35, speed=0.02)
    robot.note("grasp", width=grasp.width, force=robot.force)
    if not grasp.holding or abs(grasp.width - dia) > 0.004:
        raise RuntimeError("bad grasp")
    return n


def run(robot):
    handle, front = find_handle(robot.observe())
    n = grasp_bar(robot, handle, front)
    start = robot.position.copy()
    t = move_compliantly(robot, n, 0.125, speed=0.025, max_force=26)
    pulled = float((robot.position - start) @ n)
    robot.note("pull", ended=t.ended, pulled=pulled, force=t.force, width=robot.gripper.width)
    if pulled < 0.1 or not robot.gripper.holding:
        raise RuntimeError("drawer not pulled far enough")
    if t.ended == "end_stop":
        robot.move_by(-n * 0.001, max_force=27)
    robot.gripper.open(0.05)
    robot.move_by(n * 0.035)
    faces = [
        float((p.position - front.position) @ n)
        for p in robot.observe().planes
        if p.normal @ n > 0.95
    ]
    robot.score(pulled)
    return {"pulled": pulled, "ended": t.ended, "face_offsets_by_camera": faces}
