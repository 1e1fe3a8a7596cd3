# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 512. Only reformatted since.
import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

PRESS = tunable("press", 7.0, 4.0, 10.0)
SPEED = tunable("speed", 0.02, 0.01, 0.03)
UP = np.array([0.0, 0.0, 1.0])


def unit(v):
    return v / np.linalg.norm(v)


def red_mask(scene):
    """Pixels that are clearly red (not orange or yellow)."""
    c = scene.color.astype(float)
    r, g, b = c[..., 0], c[..., 1], c[..., 2]
    return (r > 1.35 * g) & (r - g > 40) & (g - b < 0.2 * (r - b))


def local_normal(cloud, p, radius=0.022):
    """Upward normal of a point cloud near p."""
    d = np.linalg.norm(cloud - p, axis=1)
    q = cloud[np.argsort(d)[: max(40, int((d < radius).sum()))]]
    n = np.linalg.svd(q - q.mean(0), full_matrices=False)[2][2]
    return n if n[2] > 0 else -n


def find_marks(scene):
    """Red marks on the largest object: dicts with a centre line, its normals and a pixel count."""
    body = scene.objects[0]
    cloud = body.points[np.isfinite(body.points).all(1)]
    red = red_mask(scene) & ndimage.binary_dilation(body.mask, iterations=12)
    lab, count = ndimage.label(ndimage.binary_dilation(red, iterations=1), np.ones((3, 3)))
    fx, fy, cx, cy = scene.intrinsics
    good = np.isfinite(scene.depth) & (np.nan_to_num(scene.points[..., 2]) > 0.03)
    gv, gu = np.nonzero(good)
    gd = scene.depth[gv, gu]
    marks = []
    for k in range(1, count + 1):
        v, u = np.nonzero(red & (lab == k))
        if len(v) < 3:
            continue
        px = np.c_[u, v].astype(float)
        D = cdist(px, px)
        G = np.where(D < 4.3, D, 0)
        d = dijkstra(G, indices=0)
        d = dijkstra(G, indices=int(np.argmax(np.where(np.isfinite(d), d, -1))))
        ok = np.isfinite(d)
        line = []
        for s in np.linspace(0, d[ok].max(), max(2, int(d[ok].max() / 3) + 1)):
            w = np.exp(-0.5 * ((d[ok] - s) / 2.0) ** 2)
            a, b = w @ px[ok] / w.sum()
            near = np.argsort((gu - a) ** 2 + (gv - b) ** 2)[:30]
            z = np.median(gd[near])
            line.append(
                scene.camera.position
                + scene.camera.rotation @ np.array([(a - cx) / fx * z, (b - cy) / fy * z, z])
            )
        line = np.array(line)
        if len(line) > 3:
            line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
        marks.append(
            dict(line=line, normals=np.array([local_normal(cloud, p) for p in line]), pixels=len(v))
        )
    return marks, float(np.percentile(cloud[:, 2], 99.5))


def wipe_mark(robot, mark, top, force, speed, reverse=False, over=0.008):
    """One stroke along a mark, run on by `over` at both ends; then lift well clear."""
    line, normals = mark["line"], mark["normals"]
    if (normals[-1, 2] > normals[0, 2]) != reverse:
        line, normals = line[::-1], normals[::-1]
    k = min(3, len(line) - 1)

    def onward(a, b, n):
        t = a - b
        return a + over * unit(t - n * (t @ n) + 1e-9)

    path = np.vstack(
        [onward(line[0], line[k], normals[0]), line, onward(line[-1], line[-1 - k], normals[-1])]
    )
    n = normals[0]
    x = robot.pose.rotation[:, 0]
    x = np.array([0.0, 1.0, 0.0]) * (1 if x[1] > 0 else -1)
    x = unit(x - n * (x @ n))
    start = path[0] + 0.035 * n
    safe = top + 0.055
    robot.move_to(Pose.facing([start[0], start[1], max(safe, start[2])], -n, x), speed=0.2)
    robot.move_to(start, speed=0.1)
    f = Follower(path, force=force, speed=speed)
    peak = 0.0
    for tick in robot.servo(200):
        peak = max(peak, float(np.linalg.norm(tick.force)))
        if peak > 13.5 or f.step(tick):
            break
    end = robot.position
    robot.move_by(0.04 * f.normal, speed=0.08, max_force=14.5)
    robot.note(
        "stroke",
        peak=round(peak, 2),
        progress=f.progress,
        end=end.round(4).tolist(),
        planned=path[-1].round(4).tolist(),
        normal=f.normal.round(2).tolist(),
    )
    p = robot.position
    if p[2] < safe:
        robot.move_to([p[0], p[1], safe], speed=0.15)
    return peak


def run(robot):
    home = robot.pose
    force = robot.memory.get("force", PRESS)
    for attempt in range(6):
        marks, top = find_marks(robot.observe())
        robot.note("look", pixels=[m["pixels"] for m in marks], top=top)
        if not marks:
            if attempt == 0:
                raise RuntimeError("no marks seen")
            robot.score(1.0)
            return dict(clean=True, passes=attempt, force=force)
        if robot.time > 72:
            break
        if attempt:
            force = min(force + 1.5, 10.0)
            robot.memory["force"] = force
        marks.sort(key=lambda m: m["line"][:, 0].mean())
        for m in marks:
            if robot.time > 72:
                break
            print(m["line"].round(3).tolist(), m["normals"][[0, -1]].round(2).tolist())
            if wipe_mark(robot, m, top, force, SPEED, reverse=bool(attempt % 2)) > 13.0:
                force -= 1.0
        robot.move_to(home, speed=0.25)
    raise RuntimeError("red marks remain")
