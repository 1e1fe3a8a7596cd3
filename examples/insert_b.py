# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 505. Only reformatted since.
import numpy as np
from scipy import ndimage

L = 0.070
D = 0.016
DOWN = (0, 0, -1)
UP = np.array([0, 0, 1.0])


def on_level(s, rows, cols, z):
    """Where the rays of pixels meet the level plane at height z (needs no depth)."""
    fx, fy, cx, cy = s.intrinsics
    d = np.stack([(cols - cx) / fx, (rows - cy) / fy, np.ones(len(rows))], 1) @ s.camera.rotation.T
    o = s.camera.position
    return o + d * ((z - o[2]) / d[:, 2])[:, None]


def dark_hole(s, near, z, diameter, reach=0.05):
    """Centre of the round dark patch of that diameter near a point on a top face at height z, or None."""
    lab, n = ndimage.label(s.color.max(2) < 70)
    best = None
    for i in range(1, n + 1):
        r, c = np.nonzero(lab == i)
        if not 8 <= len(r) <= 5000:
            continue
        p = on_level(s, r, c, z)
        m = p.mean(0)
        if np.linalg.norm(m[:2] - near[:2]) > reach:
            continue
        e = np.abs(4 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(p[:, :2].T)))) - diameter).max()
        if e < 0.4 * diameter and (best is None or e < best[0]):
            best = (e, m)
    return None if best is None else best[1]


def red_top(s, near):
    """Middle of the top face of the upright red peg near a point, or None."""
    c = s.color.astype(float)
    P = s.points
    m = (
        (c[..., 0] > 2 * c[..., 1])
        & (c[..., 0] > 2 * c[..., 2])
        & (c[..., 0] > 50)
        & np.isfinite(P[..., 2])
    )
    p = P[m]
    p = p[(np.linalg.norm(p[:, :2] - near[:2], axis=1) < 0.02) & (p[:, 2] < near[2] + 0.015)]
    if len(p) < 15:
        return None
    p = p[p[:, 2] > np.percentile(p[:, 2], 90) - 0.004]
    return np.array([p[:, 0].mean(), p[:, 1].mean(), np.median(p[:, 2])])


def centred_grip(robot, force=40.0):
    """Close gently on a fixed part, give way along the fingers' axis until centred, then grip firmly."""
    x = robot.pose.rotation[:, 0]

    for f in (4.0, force):
        robot.gripper.close(force=f, speed=0.015)
        for t in robot.servo():
            t.command(
                velocity=-x * np.clip(0.0005 * (t.force @ x), -0.003, 0.003)
                if f < 5
                else -x * np.clip(0.0001 * (t.force @ x), -0.002, 0.002)
            )
            if t.time > 4 or (t.time > 0.7 and abs(t.force @ x) < 0.3):
                break
    return robot.gripper.width


def run(robot):
    s = robot.observe()
    peg = max(s.things, key=lambda t: float(t.color[0]) - max(float(t.color[1]), float(t.color[2])))
    top = np.array([*peg.position[:2], peg.top])
    hole = None
    cands = [t for t in s.things if t is not peg and t.size[1] > 0.03 and np.ptp(t.color) < 50]
    for b in cands:
        z = float(np.percentile(b.points[:, 2], 70))
        hole = dark_hole(s, b.position, z, D + 0.0005, max(0.05, b.size[0] / 2))
        if hole is not None:
            break
    if hole is None:
        b = cands[0]
        hole = np.array([*b.position[:2], b.top])
    robot.note("fixed", peg=top, hole=hole)
    # Both from the same relative pose, so that the camera's bias is common to them.
    look_at(robot, hole, 0.38)
    robot.wait(0.2)
    h = dark_hole(robot.observe("wrist"), hole, hole[2], D + 0.0005)
    if h is not None:
        hole = h
    look_at(robot, top, 0.38)
    robot.wait(0.2)
    p = red_top(robot.observe("wrist"), top)
    if p is not None:
        top = p
    robot.note("wrist", peg=p, hole=h)
    safe = max(top[2], hole[2]) + 0.03
    robot.gripper.open(0.04)
    robot.move_to([top[0], top[1], top[2] + 0.03])
    robot.zero()
    grip = 0.032
    robot.move_to(top - UP * grip)
    w = centred_grip(robot)
    shift = robot.position - top
    shift[2] = 0
    robot.note("gripped", width=w, shift=shift, force=robot.force)
    if abs(w - D) > 0.003:
        raise RuntimeError("peg not gripped")
    out = L - grip
    r = insert_compliantly(robot, UP, 0.025, force=15, speed=0.012)
    robot.note("drawn", ended=r.ended, depth=r.depth)
    if r.ended != "distance":
        raise RuntimeError("peg stuck in holder")
    robot.move_by([0, 0, max(0.01, safe + out - robot.position[2])], max_force=15)
    aim = hole + shift
    # The face's height, by touch beside the hole.
    side = b.position - hole
    side[2] = 0
    side = side / np.linalg.norm(side) if np.linalg.norm(side) > 0.008 else np.array([1.0, 0, 0])
    q = aim + side * 0.012
    robot.move_to([q[0], q[1], robot.position[2]])
    robot.move_by([0, 0, hole[2] + out + 0.025 - robot.position[2]], speed=0.04)
    robot.wait(0.2)
    robot.weigh()
    robot.move_by([0, 0, -0.012], speed=0.015, max_force=3)
    c = robot.probe(DOWN, 0.035, force=2.5, speed=0.003)
    if not c.touched:
        raise RuntimeError("no face found")
    z0 = c.position[2]
    robot.note("face", z0=z0, face=z0 - out)
    robot.move_by([0, 0, 0.002], speed=0.01, max_force=10)
    robot.move_to([aim[0], aim[1], z0 + 0.002], speed=0.015, max_force=5)
    c = robot.probe(DOWN, 0.005, force=2.5, speed=0.003)
    if z0 - robot.position[2] < 0.001:
        f = find_opening(robot, DOWN, 0.006, 0.00035, force=3.0, speed=0.006)
        robot.note("search", found=f, aim=aim)
        if f is None:
            raise RuntimeError("hole not found")
    for force in (8, 14):
        left = 0.0285 - (z0 - robot.position[2])
        if left < 0.001:
            break
        r = insert_compliantly(robot, DOWN, left, force=force)
        robot.note("insert", ended=r.ended, depth=z0 - robot.position[2], force=robot.force)
    depth = z0 - robot.position[2]
    if depth < 0.026:
        raise RuntimeError("jammed at %.4f" % depth)
    c = robot.probe(DOWN, 0.003, force=4, speed=0.003)
    depth = z0 - robot.position[2]
    robot.note("bottom", touched=c.touched, depth=depth)
    robot.move_by([0, 0, 0.0003], speed=0.003, max_force=15)
    at = robot.position.copy()
    robot.gripper.open(0.04, speed=0.04)
    robot.move_by([0, 0, grip + 0.03])
    look_at(robot, [at[0], at[1], z0 - out + 0.04], 0.38)
    p = red_top(robot.observe("wrist"), np.array([at[0], at[1], z0 - out + 0.055]))
    robot.score(depth)
    return dict(
        depth=depth,
        at=at,
        aim=aim,
        peg_top=p,
        depth_by_camera=None if p is None else z0 - out + L - p[2],
    )
