# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 511. Only reformatted since.
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.sparse.csgraph import connected_components, dijkstra

PRESS = tunable("press", 7.0, 4.0, 10.0)


def unit(v):
    return v / np.linalg.norm(v)


def red_marks(scene):
    """Returns (red points, the surface's points, red pixel count). Depth holes are filled from neighbours."""
    c = scene.color.astype(float)
    red = (
        (c[..., 0] > 1.4 * c[..., 1] + 10)
        & (c[..., 0] > 1.4 * c[..., 2] + 10)
        & (c[..., 1] < c[..., 2] + 20)
    )
    if not scene.objects:
        raise RuntimeError("no vase seen")
    obj = max(
        scene.objects,
        key=lambda o: (
            (ndimage.binary_dilation(o.mask, iterations=4) & red).sum() * 1000 + o.mask.sum()
        ),
    )
    red &= ndimage.binary_fill_holes(ndimage.binary_dilation(obj.mask, iterations=6))
    ok = obj.mask & np.isfinite(scene.depth)
    d = np.where(ok, scene.depth, 0.0)
    w = ndimage.gaussian_filter(ok.astype(float), 2.0)
    d = ndimage.gaussian_filter(d, 2.0) / np.maximum(w, 1e-9)
    v, u = np.nonzero(red & (w > 1e-3))
    fx, fy, cx, cy = scene.intrinsics
    z = d[v, u]
    pts = (
        np.c_[(u - cx) / fx * z, (v - cy) / fy * z, z] @ scene.camera.rotation.T
        + scene.camera.position
    )
    return pts, scene.points[ok], int(red.sum())


def normal_at(cloud, p, eye):
    """The outward normal of the cloud near p."""
    d = np.linalg.norm(cloud - p, axis=1)
    q = cloud[d <= max(0.016, np.sort(d)[min(40, len(d) - 1)])]
    n = np.linalg.svd(q - q.mean(0), full_matrices=False)[2][2]
    return n if n @ (eye - p) > 0 else -n


def centre_lines(pts, gap=0.012, step=0.006):
    """Groups points into marks and gives an ordered centre line for each."""
    tree = cKDTree(pts)
    g = tree.sparse_distance_matrix(tree, gap).tocsr()
    k, lab = connected_components(g, directed=False)
    lines = []
    for i in range(k):
        idx = np.nonzero(lab == i)[0]
        if len(idx) < 2:
            continue
        sub = g[idx][:, idx]
        a = int(np.argmax(dijkstra(sub, directed=False, indices=0)))
        b = (dijkstra(sub, directed=False, indices=a) / step).astype(int)
        line = np.array([pts[idx][b == j].mean(0) for j in np.unique(b)])
        if len(line) > 3:
            line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
        lines.append(line)
    return sorted(lines, key=lambda l: -len(l))


def extend(line, n, by=0.007):
    """Runs a line on past both ends."""
    if len(line) < 2 or np.linalg.norm(line[-1] - line[0]) < 0.003:
        t = unit(np.cross(n, [0, 1, 0]))
        return np.array([line[0] - by * t, line[0], line[0] + by * t])
    k = min(2, len(line) - 1)
    return np.vstack(
        [
            line[0] + by * unit(line[0] - line[k]),
            line,
            line[-1] + by * unit(line[-1] - line[-1 - k]),
        ]
    )


def wipe_line(robot, line, cloud, eye, home, force, bias):
    """One stroke. If `bias` (the camera's depth error) is None, it is measured by touch first. Returns it."""
    if normal_at(cloud, line[-1], eye)[2] > normal_at(cloud, line[0], eye)[2]:
        line = line[::-1]
    n = normal_at(cloud, line[0], eye)
    x = home.rotation[:, 0]
    x = unit(x - (x @ n) * n)
    rays = (line - eye) / np.linalg.norm(line - eye, axis=1)[:, None]
    p = line[0] + (bias or 0.0) * rays[0]
    above = p + 0.04 * n
    top = max(cloud[:, 2].max() + 0.06, above[2])
    robot.move_to(Pose.facing([above[0], above[1], top], -n, x), speed=0.2)
    robot.move_to(above, speed=0.1)
    if bias is None:
        c = robot.probe(-n, 0.07, force=2.0, speed=0.012)
        if not c.touched:
            raise RuntimeError("no vase where the camera saw it")
        bias = float(np.clip((c.position - p) @ n / min(rays[0] @ n, -0.4), -0.025, 0.025))
        robot.note("touch", seen=p, felt=c.position, n=n, bias=bias, k=c.stiffness)
        robot.move_by(0.012 * n, speed=0.03, max_force=8)
    path = extend(line + bias * rays, n)
    robot.move_to(path[0] + 0.014 * n, speed=0.03, max_force=3)
    robot.note("stroke", force=force, path=np.round(path, 4).tolist())
    follower = Follower(path, force=force, speed=0.02)
    for tick in robot.servo():
        if follower.step(tick):
            break
    robot.move_by(0.04 * follower.normal, speed=0.05, max_force=14.0)
    q = robot.position
    robot.move_to([q[0], q[1], max(top, q[2] + 0.005)], speed=0.1)
    return bias


def run(robot):
    robot.limit(force=14.5)
    home = robot.pose
    force = max(PRESS, robot.memory.get("force", 0.0))
    bias, counts = None, []
    while True:
        scene = robot.observe()
        pts, cloud, count = red_marks(scene)
        counts.append(count)
        robot.note("look", red=count, located=len(pts))
        lines = centre_lines(pts) if len(pts) > 1 else []
        if not lines or robot.time > 68:
            break
        if len(counts) > 1:
            force = min(force + 1.5, 11.0)
            if count > 0.4 * counts[-2]:
                robot.memory["force"] = min(force, 10.0)
        robot.zero()
        for line in lines:
            if robot.time + 12 + len(line) * 0.45 > 85:
                continue
            bias = wipe_line(robot, line, cloud, scene.camera.position, home, force, bias)
        robot.move_to(home, speed=0.2)
        if len(counts) > 6:
            break
    robot.score(1 - counts[-1] / max(counts[0], 1))
    if counts[-1] > 1:
        raise RuntimeError(f"red remains: {counts}")
    return {"red_pixels": counts, "force": force, "bias": bias}
