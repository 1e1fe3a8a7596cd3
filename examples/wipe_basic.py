# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 517. Only reformatted since.
import numpy as np
from scipy import ndimage as ni
from scipy.spatial.distance import cdist
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation as Rot

PRESS = tunable("press", 6.5, 4.0, 8.5)
SPEED = tunable("speed", 0.016, 0.008, 0.019)


def unit(v):
    return v / max(np.linalg.norm(v), 1e-9)


def local_surface(cloud, p, radius=0.02):
    """Project p on a quadric fitted to the cloud near it; return the point and upward normal."""
    d = np.linalg.norm(cloud - p, axis=1)
    q = cloud[d < max(radius, np.sort(d)[40])]
    A = np.linalg.svd(q - q.mean(0), full_matrices=False)[2]
    if A[2, 2] < 0:
        A = -A
    u, v, w = ((q - p) @ A.T).T
    c = np.linalg.lstsq(np.c_[np.ones_like(u), u, v, u * u, u * v, v * v], w, rcond=None)[0]
    return p + c[0] * A[2], unit(A[2] - c[1] * A[0] - c[2] * A[1])


def red_marks(s, extend=0.007):
    """Centre lines (points, normals) of the red marks on the largest object, run on at both ends."""
    o = max(s.objects, key=lambda o: len(o.points))
    c = s.color.astype(float)
    red = (
        (c[..., 0] > 1.25 * c[..., 1] + 10)
        & (c[..., 0] > 1.25 * c[..., 2] + 10)
        & (c[..., 1] < 1.3 * c[..., 2] + 10)
    )
    red &= ni.binary_dilation(ni.binary_fill_holes(o.mask), iterations=4)
    ok = o.mask & np.isfinite(s.depth)
    z0 = np.where(ok, s.depth, 0.0)
    z = np.where(
        ok,
        s.depth,
        ni.gaussian_filter(z0, 2.5) / np.maximum(ni.gaussian_filter(ok * 1.0, 2.5), 1e-12),
    )
    fx, fy, cx, cy = s.intrinsics
    lab, n = ni.label(ni.binary_dilation(red), np.ones((3, 3)))
    cloud = o.points
    out = []
    for i in range(1, n + 1):
        v, u = np.nonzero((lab == i) & red & (z > 0.1))
        if len(u) < 2:
            continue
        P = (
            np.c_[(u - cx) / fx, (v - cy) / fy, np.ones(len(u))] * z[v, u][:, None]
        ) @ s.camera.rotation.T + s.camera.position
        D = cdist(np.c_[u, v], np.c_[u, v])
        G = np.where(D < 4.5, cdist(P, P), 0)
        g = dijkstra(G, indices=0)
        g[~np.isfinite(g)] = 0
        g = dijkstra(G, indices=int(g.argmax()))
        P = P[np.isfinite(g)]
        g = g[np.isfinite(g)]
        if g.max() < 0.012:
            m = P.mean(0)
            a = np.linalg.svd(P - m)[2][0]
            nn = local_surface(cloud, m)[1]
            a = unit(a - nn * (a @ nn))
            L = np.array([m + a * t for t in np.linspace(-0.004, 0.004, 5)])
        else:
            t = g / g.max()
            co = np.polyfit(t, P, 1 if g.max() < 0.025 else 3 if g.max() < 0.07 else 5)
            L = np.array([np.polyval(co, x) for x in np.linspace(0, 1, int(g.max() / 0.003) + 2)])
        L = np.vstack([L[0] + extend * unit(L[0] - L[2]), L, L[-1] + extend * unit(L[-1] - L[-3])])
        a = np.r_[0, np.cumsum(np.linalg.norm(np.diff(L, axis=0), axis=1))]
        t = np.linspace(0, a[-1], int(a[-1] / 0.002) + 2)
        F = [
            local_surface(cloud, p)
            for p in np.array([np.interp(t, a, L[:, k]) for k in range(3)]).T
        ]
        p = ni.gaussian_filter1d(np.array([f[0] for f in F]), 1, axis=0, mode="nearest")
        N = ni.gaussian_filter1d(np.array([f[1] for f in F]), 2, axis=0, mode="nearest")
        out.append((p, N / np.linalg.norm(N, axis=1)[:, None], len(u)))
    return out, cloud[:, 2].max()


def facing(robot, p, n):
    x = np.array([0, 1.0, 0])
    x = unit(x - n * (x @ n))
    return Pose.facing(p, -n, x)


DOME = 0.026  # the sponge face's radius of curvature


def mean_look(robot, count=9):
    """Look several times; return the scene in which a swaying object is nearest its mean place."""
    S = []
    C = []
    for i in range(count):
        s = robot.observe()
        o = max(s.objects, key=lambda o: len(o.points))
        S.append(s)
        C.append(np.argwhere(ni.binary_fill_holes(o.mask)).mean(0))
        robot.wait(0.2)
    C = np.array(C)
    d = np.linalg.norm(C - C.mean(0), axis=1)
    robot.note("sway in pixels", span=np.ptp(C, axis=0), best=d.min())
    return S[int(d.argmin())]


def rub(robot, P, N, force, legs=2):
    """From above P[0]: land, rub to and fro along tip path P (normals N), and back off, in one loop.
    The surface may move. The force loop has first call on the 20 mm/s allowed, and the tool does
    not turn, as that uses up the allowance. Returns the mean depth of the tip below the path."""
    a = np.r_[0, np.cumsum(np.linalg.norm(np.diff(P, axis=0), axis=1))]
    L = a[-1]
    at = lambda X, s: np.array([np.interp(s, a, X[:, k]) for k in range(3)])
    V = 0.0198
    s = 0.0
    way = 1
    done = 0
    last = 0
    phase = "land"
    vs = 0.0
    log = []
    lost = 0
    t0 = None
    out = None
    for k in robot.servo(250):
        dt = k.time - last
        last = k.time
        n = unit(at(N, s))
        f = -k.force @ n
        mag = np.linalg.norm(k.force)
        e = at(P, s) - k.position
        if phase == "leave":
            if out is None:
                out = k.position @ n
            if k.position @ n - out > 0.016 and mag < 1 or k.position @ n - out > 0.04:
                break
            k.command(n * 0.04)
            continue
        err = min(force - f, force + 2.5 - mag)
        if phase == "land":
            if t0 is None and f > 1.5:
                t0 = k.time
            if t0 is not None and (f > 0.8 * force or k.time - t0 > 1):
                phase = "rub"
                t0 = k.time
            if e @ n > 0.035:
                raise RuntimeError("no vase under the mark")
        vn = float(np.clip(0.0068 * err, -0.035, V))
        room = np.sqrt(max(V * V - vn * vn, 0.002**2))
        e_t = e - n * (e @ n)
        left = L - s if way > 0 else s
        goal = (
            way
            * min(room, SPEED * min(1, 0.4 + left / 0.003))
            * np.clip(2 - np.linalg.norm(e_t) / 0.002, 0, 1)
            * (phase == "rub")
        )
        vs += (goal - vs) * min(1, dt / 0.04)
        s = float(np.clip(s + vs * dt, 0, L))
        if phase == "rub":
            log.append((f, mag, e @ n))
            if left < 1e-4:
                done += 1
                way = -way
            lost = lost + dt if f < 0.7 else 0
            if done >= legs or lost > 1.5 or k.time - t0 > 4 + 2 * legs * L / SPEED:
                phase = "leave"
        if mag > 13:
            phase = "leave"
        v = unit(at(P, s + 0.001) - at(P, s - 0.001)) * vs + 3 * e_t
        v -= n * (v @ n)
        v *= min(1, room / max(np.linalg.norm(v), 1e-9))
        k.command(v - n * vn)
    if not log:
        return None
    g = np.array(log)
    robot.note(
        "rub",
        legs=done,
        low=g[:, 0].min(),
        mean=g[:, 0].mean(),
        peak=g[:, 1].max(),
        sunk=[g[:, 2].min(), g[:, 2].mean(), g[:, 2].max()],
    )
    return g[:, 2].mean()


def run(robot):
    robot.limit(force=15)
    home = robot.pose
    bias = 0.0
    force = robot.memory.get("force", PRESS)
    for rnd in range(5):
        s = robot.observe()
        if not red_marks(s)[0] and not red_marks(mean_look(robot, 2))[0]:
            if not rnd:
                raise RuntimeError("no red marks seen")
            robot.score(1 - robot.time / 200)
            return "clean after %d rounds" % rnd
        if robot.time > 70:
            break
        s = mean_look(robot)
        marks, top = red_marks(s)
        if rnd:
            force = min(force + 1.0, 8.5)
        if rnd == 2:
            robot.memory["force"] = min(force, 8.0)
        robot.note("marks", pixels=[m[2] for m in marks], force=force)
        for P, N, _ in marks:
            length = np.linalg.norm(np.diff(P, axis=0), axis=1).sum()
            if robot.time + 3.2 * length / SPEED + 12 > 88:
                continue
            if N[-1, 2] > N[0, 2]:
                P, N = P[::-1], N[::-1]
            ray = unit(P.mean(0) - s.camera.position)
            axis = unit(N.mean(0))
            path = P + bias * ray + DOME * (N - axis)
            pre = path[0] + N[0] * 0.03
            robot.move_to(
                facing(robot, [pre[0], pre[1], max(top + 0.045, pre[2])], axis), speed=0.2
            )
            robot.move_to(pre, speed=0.08)
            sunk = rub(robot, path, N, force)
            # Gloss biases depth along the camera's ray; correct that by what was felt.
            if sunk is not None and ray @ axis < -0.5:
                bias = float(np.clip(bias - 0.6 * (sunk - 0.004) / (ray @ axis), -0.012, 0.012))
            robot.move_by(axis * 0.028, speed=0.1)
            q = robot.position
            if q[2] < top + 0.045:
                robot.move_to([q[0], q[1], top + 0.045], speed=0.1)
        robot.move_to(home, speed=0.25)
    marks, _ = red_marks(robot.observe())
    if marks:
        raise RuntimeError("red remains: %s" % [m[2] for m in marks])
    return "clean"
