# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 502. Only reformatted since.
import numpy as np
from scipy import ndimage as ni

DOWN = (0, 0, -1)
LENGTH = 0.070
GRIP = 0.031


def on_level(s, mask, z):
    """Where the rays of the masked pixels meet the level z, (n, 3)."""
    v, u = np.nonzero(mask)
    fx, fy, cx, cy = s.intrinsics
    d = np.c_[(u - cx) / fx, (v - cy) / fy, np.ones(len(u))] @ s.camera.rotation.T
    o = s.camera.position
    return o + d * ((z - o[2]) / d[:, 2])[:, None]


def find_hole(s, near, z, diameter=0.0165, within=0.06):
    """Centre of the dark round spot on a bright face at level z, by colour alone; None if there is none."""
    g = s.color.astype(float).max(axis=2)
    lab, n = ni.label(g < 70)
    best = None
    for i in range(1, n + 1):
        m = lab == i
        if not 8 <= m.sum() <= 3000:
            continue
        p = on_level(s, m, z)
        c = p.mean(0)
        d = 4 * np.sqrt(np.maximum(np.linalg.eigvalsh(np.cov(p[:, :2].T)), 0))
        off = np.linalg.norm(c[:2] - near[:2])
        bad = np.abs(d - diameter).max()
        if off < within and bad < 0.008 and (best is None or bad + 0.1 * off < best[0]):
            best = (bad + 0.1 * off, c, d)
    if best is None:
        return None
    print("hole", best[1], "diameters", best[2])
    return best[1]


def is_red(c):
    c = np.asarray(c, float)
    return (c[..., 0] > 2.2 * c[..., 1]) & (c[..., 0] > 2.2 * c[..., 2]) & (c[..., 0] > 50)


def peg_from_above(s, guess):
    """Refine the middle of a red peg's top from a camera right over it."""
    if np.linalg.norm(s.camera.position[:2] - guess[:2]) > 0.03:
        return guess
    p = on_level(s, is_red(s.color), guess[2])
    p = p[np.linalg.norm(p - guess, axis=1) < 0.02]
    return p.mean(0) if len(p) > 30 else guess


def centred_grip(robot, force=35):
    """Close lightly on a fixed thing, give way along the fingers' axis, then grip firmly."""
    robot.gripper.close(force=3, speed=0.02)
    x = robot.pose.rotation[:, 0]
    for f in (3, 10):
        robot.gripper.close(force=f, speed=0.02)
        for t in robot.servo():
            load = float(t.force @ x)
            if t.time > 2 or (t.time > 0.4 and abs(load) < 0.3):
                break
            t.command(velocity=-x * np.clip(0.0004 * load, -0.003, 0.003))
    return robot.gripper.close(force=force, speed=0.02)


def run(robot):
    s = robot.observe()
    peg = max((t for t in s.things if is_red(t.color)), key=lambda t: t.top)
    hole = None
    for b in s.things:
        if np.ptp(np.asarray(b.color, float)) < 45 and b.size[1] > 0.025:
            hole = find_hole(s, b.position, b.top)
            if hole is not None:
                break
    if hole is None:
        raise RuntimeError("no hole seen")
    top = np.r_[peg.position[:2], peg.top]
    # The same camera, from the same relative pose, for both: its bias cancels.
    look_at(robot, hole, 0.38)
    robot.wait(0.2)
    h = find_hole(robot.observe("wrist"), hole, hole[2], within=0.025)
    if h is not None:
        hole = h
    look_at(robot, top, 0.38)
    robot.wait(0.2)
    fine = peg_from_above(robot.observe("wrist"), top)
    robot.note("seen", peg_fixed=top, peg_wrist=fine, hole=hole)
    top = fine
    robot.gripper.open(0.04)
    robot.move_to(top + [0, 0, 0.03])
    robot.zero()
    robot.move_by((0, 0, -0.03 - GRIP), speed=0.02)
    g = centred_grip(robot)
    robot.note("grip", width=g.width, at=robot.position, force=robot.force)
    if not g.holding:
        raise RuntimeError("missed the peg")
    shift = robot.position[:2] - top[:2]
    out = insert_compliantly(robot, (0, 0, 1), 0.032, force=15, speed=0.012)
    if out.ended != "distance":
        raise RuntimeError("peg stuck in holder")
    stick = LENGTH - GRIP
    safe = max(hole[2], top[2] - 0.03) + stick + 0.035
    robot.move_by((0, 0, max(0.01, safe - robot.position[2])))
    aim = hole[:2] + shift
    # Feel the top beside the hole, as the zero of depth.
    side = b.position[:2] - hole[:2]
    side = side / np.linalg.norm(side) if np.linalg.norm(side) > 0.006 else np.array([1.0, 0])
    beside = aim + 0.015 * side
    robot.move_to(np.r_[beside, robot.position[2]], speed=0.12, max_force=5)
    robot.move_to(np.r_[beside, hole[2] + stick + 0.015], max_force=4)
    robot.wait(0.2)
    robot.note("weighed", mass=robot.weigh())
    c = robot.probe(DOWN, 0.035, force=3, speed=0.002)
    if not c.touched:
        raise RuntimeError("no block top")
    z0 = c.position[2]
    robot.move_by((0, 0, 0.002), max_force=8)
    robot.move_to(np.r_[aim, z0 + 0.002], speed=0.015, max_force=4)
    c = robot.probe(DOWN, 0.005, force=3, speed=0.0015)
    robot.note("first try", z0=z0, depth=z0 - robot.position[2], force=robot.force)
    if z0 - robot.position[2] < 0.001:
        radius = min(0.006, np.sqrt(max(100 - robot.time, 1) * 0.0004 * 0.006 / np.pi))
        p = find_opening(robot, DOWN, radius, 0.0004, force=3.5)
        if p is None:
            raise RuntimeError("opening not found")
        robot.note("opening", offset=p[:2] - aim)
    for _ in range(2):
        left = 0.0283 - (z0 - robot.position[2])
        if left < 0.002:
            break
        r = insert_compliantly(robot, DOWN, left, force=12)
    depth = z0 - robot.position[2]
    robot.note(
        "inserted", depth=depth, force=robot.force, width=robot.gripper.width, at=robot.position
    )
    if depth < 0.0255:
        raise RuntimeError("jammed at %.4f" % depth)
    robot.gripper.open(0.04, speed=0.04)
    robot.move_by((0, 0, 0.07))
    robot.score(depth)
    return dict(depth=depth, z0=z0, hole=hole.tolist())
