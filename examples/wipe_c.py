# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 521. Only reformatted since.
import numpy as np
from scipy import ndimage as ni
from scipy.spatial.transform import Rotation as Rot

PRESS = tunable("press", 9.5, 5.0, 10.5)
SPEED = tunable("speed", 0.02, 0.01, 0.03)
CLEAR = 0.035


def unit(v):
    return v / np.linalg.norm(v)


def surface_at(cloud, p, eye, radius=0.022):
    """Point near p and outward normal, from a local quadric through the cloud."""
    q = cloud[np.linalg.norm(cloud - p, axis=1) < radius]
    if len(q) < 20:
        return p, np.array([0, 0, 1.0])
    A = np.linalg.svd(q - q.mean(0), full_matrices=False)[2]
    if A[2] @ (eye - p) < 0:
        A = -A
    u, v, w = ((q - p) @ A.T).T
    k = np.linalg.lstsq(np.c_[np.ones(len(u)), u, v, u * u, u * v, v * v], w, rcond=None)[0]
    return p + k[0] * A[2], unit(A[2] - k[1] * A[0] - k[2] * A[1])


def find_red_marks(scene, overrun=0.010, shortest=0.038):
    """A smooth path, with its two end normals, over each red mark on the largest object."""
    c = scene.color.astype(float)
    red = (
        (c[..., 0] > 1.35 * c[..., 1] + 10)
        & (c[..., 0] > 1.35 * c[..., 2] + 10)
        & (c[..., 1] - c[..., 2] < 20)
    )
    body = scene.objects[0]
    near = ni.binary_dilation(ni.binary_fill_holes(body.mask), iterations=4)
    red &= near
    ok = np.isfinite(scene.depth)
    cloud = scene.points[near & ok]
    cloud = cloud[cloud[:, 2] > 0.015]
    eye = scene.camera.position
    fx, fy, cx, cy = scene.intrinsics
    good = ok & (body.mask | red)
    depth = ni.gaussian_filter(np.where(good, scene.depth, 0.0), 1.5) / np.maximum(
        ni.gaussian_filter(good * 1.0, 1.5), 1e-9
    )
    L, n = ni.label(ni.binary_dilation(red, iterations=2), np.ones((3, 3)))
    marks = []
    for i in range(1, n + 1):
        r, col = np.nonzero((L == i) & red & (depth > 0.1))
        if len(r) < 2:
            continue
        d = depth[r, col]
        P = np.c_[(col - cx) / fx * d, (r - cy) / fy * d, d] @ scene.camera.rotation.T + eye
        mid = P.mean(0)
        nm = surface_at(cloud, mid, eye)[1]
        a = np.linalg.svd(P - mid, full_matrices=False)[2][0]
        if np.ptp((P - mid) @ a) < 0.012:
            a = body.axes[0]
        a = unit(a - (a @ nm) * nm)
        t = (P - mid) @ a
        span = np.ptp(t)
        ext = max(overrun, (shortest - span) / 2)
        ts = np.linspace(t.min() - ext, t.max() + ext, 15)
        tc = np.clip(ts, t.min(), t.max())
        if span > 0.02:
            k = np.polyfit(t, P - mid - np.outer(t, a), 3)
            off = np.vander(tc, 4) @ k
        else:
            off = 0
        fit = [surface_at(cloud, p, eye) for p in mid + np.outer(ts, a) + off]
        path = np.array([f[0] for f in fit])
        marks.append(dict(path=path, ends=(fit[0][1], fit[-1][1]), pixels=len(r), mid=mid))
    return marks, float(np.percentile(body.points[:, 2], 99.5))


def tilted(position, normal, home, most=0.75):
    """The pose that points against normal with the least turn from home, tilted by at most `most`."""
    z = home.rotation[:, 2]
    ax = np.cross(z, -normal)
    ang = min(np.arctan2(np.linalg.norm(ax), -z @ normal), most)
    R = Rot.from_rotvec(ax / max(np.linalg.norm(ax), 1e-9) * ang) * Rot.from_quat(home.quaternion)
    return Pose(position, R.as_quat())


def wipe_stroke(robot, mark, force, top, home):
    """Land on the flatter end of a mark, slide along it under force control, and lift clear."""
    path, n = mark["path"], mark["ends"][0]
    if mark["ends"][1][2] > n[2]:
        path, n = path[::-1], mark["ends"][1]
    start = path[0] + CLEAR * n
    high = np.array([start[0], start[1], max(start[2], top + CLEAR)])
    if robot.position[2] < top + CLEAR - 0.002:
        robot.move_by((0, 0, top + CLEAR - robot.position[2]))
    robot.move_to(tilted(high, n, home), speed=0.2)
    if high[2] - start[2] > 0.001:
        robot.move_to(start)
    robot.wait(0.15)
    robot.zero()  # the sensor drifts
    for tick in robot.servo():  # cover most of the gap faster than the Follower would
        if tick.in_contact or (tick.position - path[0]) @ n < 0.008 or tick.time > 3:
            break
        tick.command(velocity=-0.018 * n)
    f = Follower(path, force=force, speed=SPEED)
    peak, first = 0.0, None
    for tick in robot.servo():
        F = float(np.linalg.norm(tick.force))
        peak = max(peak, F)
        if first is None and tick.in_contact:
            first = tick.position.copy()
        if F > 13.8:
            robot.note("too much force: lifting", force=F)
            break
        if f.step(tick) or robot.time > 86:
            break
    robot.note(
        "stroke",
        force=force,
        peak=peak,
        aim=path[0],
        first=first,
        aim_end=path[-1],
        end=robot.position,
        seen=n,
        felt=f.normal,
    )
    robot.move_by(-robot.pose.rotation[:, 2] * CLEAR, speed=0.08, max_force=20)
    return peak


def run(robot):
    home = robot.pose
    force = robot.memory.get("force", PRESS)
    marks, top = find_red_marks(robot.observe())
    total = sum(m["pixels"] for m in marks)
    cost, peak = 10.0, 0.0
    for rnd in range(6):
        robot.note("look", marks=[(m["pixels"], m["mid"].round(3).tolist()) for m in marks])
        if not marks or robot.time + cost > 83:
            break
        worst = 0.0
        for m in sorted(marks, key=lambda m: m["mid"][0]):
            if robot.time + cost > 83:
                break
            t0 = robot.time
            worst = max(worst, wipe_stroke(robot, m, force, top, home))
            cost = 1.1 * (robot.time - t0)
        peak = max(peak, worst)
        if robot.position[2] < top + CLEAR:
            robot.move_by((0, 0, top + CLEAR - robot.position[2]))
        robot.move_to(home, speed=0.25)
        marks, top = find_red_marks(robot.observe())
        if marks or worst > 13:
            force = float(np.clip(force * min(1.25, 12.5 / max(worst, 1)), 5, 11))
            robot.memory["force"] = force
    left = sum(m["pixels"] for m in marks)
    robot.score(1 - left / max(total, 1))
    return dict(red_before=total, red_left=left, peak=peak, time=robot.time)
