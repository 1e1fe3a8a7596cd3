# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 506. Only reformatted since.
import numpy as np

BALL = 0.005


def find_band(scene):
    """The board (a raised plane), and the green band's centre and horizontal unit normal."""
    c = scene.color.astype(float)
    P = scene.points
    g = (c[..., 1] > c[..., 0] + 50) & (c[..., 1] > c[..., 2] + 40) & np.isfinite(P[..., 2])
    p = P[g]
    if len(p) < 30:
        raise RuntimeError("no green band")
    z = np.median(p[:, 2])
    p = p[abs(p[:, 2] - z) < 0.004]
    mid = p.mean(0)
    n = np.linalg.svd(p[:, :2] - mid[:2], full_matrices=False)[2][1]
    board = min(scene.planes, key=lambda q: abs((mid - q.position) @ q.normal))
    return board, mid, np.array([n[0], n[1], 0.0])


def find_puck(scene, board, colour=None):
    """The small object on the board: middle of its top, height, top's points and colour."""
    found = []
    for o in scene.objects:
        d = o.position - board.position
        if (
            0.003 < d @ board.normal < 0.08
            and o.size[0] < 0.15
            and all(abs(d @ board.axes[i]) < board.size[i] / 2 + 0.02 for i in (0, 1))
        ):
            found.append(o)
    if not found:
        raise RuntimeError("no object on the board")
    o = (
        found[0]
        if colour is None
        else min(found, key=lambda q: np.linalg.norm(np.array(q.color, float) - colour))
    )
    h = (o.points - board.position) @ board.normal
    height = float(np.median(h[h > np.percentile(h, 90) - 0.003]))
    top = o.points[h > height - 0.0025]
    best = None
    for a in np.radians(np.arange(0, 90, 2)):
        R = np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        lo, hi = np.percentile(top[:, :2] @ R.T, [2, 98], axis=0)
        if best is None or np.prod(hi - lo) < best[0]:
            best = (np.prod(hi - lo), (lo + hi) / 2 @ R)
    mid = np.array([best[1][0], best[1][1], top[:, 2].mean()])
    return mid, height, top, np.array(o.color, float)


def next_speed(shots, distance):
    """Strike speed for a slide of `distance`, from earlier [speed, slide] pairs (slide ~ speed^p)."""
    shots = [s for s in shots if s[1] > 0.003]
    if not shots:
        return float(np.clip(1.45 * np.sqrt(distance), 0.15, 0.8))
    s = sorted(shots[-4:], key=lambda q: abs(np.log(q[1] / distance)))
    p = 2.0
    if len(s) > 1 and abs(np.log(s[0][0] / s[1][0])) > 0.08:
        p = float(np.clip(np.log(s[0][1] / s[1][1]) / np.log(s[0][0] / s[1][0]), 1.4, 2.6))
    near = [q for q in s if abs(q[1] / distance - 1) < 0.1] or s[:1]
    return float(np.clip(np.mean([v * (distance / d) ** (1 / p) for v, d in near]), 0.1, 1.0))


def run(robot):
    home = robot.position.copy()
    scene = robot.observe()
    board, band, n = find_band(scene)
    mid, height, top, colour = find_puck(scene, board)
    if (band - mid) @ n < 0:
        n = -n
    want = float((band - mid) @ n)
    back = float(-np.percentile((top - mid) @ n, 2))
    shots = robot.memory.get("shots", [])
    v = next_speed(shots, want) * robot.memory.get("scale", 1.0)
    v = min(v, 1.0)
    gap = v * v / 12 + 0.05 * v + 0.012
    start = mid - n * (back + BALL + gap)
    start[2] = mid[2] - height + max(0.003, 0.42 * height - BALL)
    robot.note("plan", mid=mid, height=height, back=back, n=n, want=want, speed=v)
    safe = mid[2] + 0.06
    robot.move_to([start[0], start[1], max(safe, home[2])])
    robot.move_to([start[0], start[1], safe])
    robot.move_to(start)
    robot.wait(0.3)
    robot.zero()
    blow = robot.strike(n, v, gap)
    robot.note(
        "blow",
        speed=blow.speed,
        hit=blow.hit,
        impulse=blow.impulse,
        peak=blow.peak_force,
        run_on=float((robot.position - start) @ n - gap),
    )
    robot.wait(0.8)
    robot.move_by(-0.005 * n)
    p = robot.position
    robot.move_to([p[0], p[1], max(safe, home[2])])
    robot.move_to(home)
    try:
        end, h2, _, _ = find_puck(robot.observe(), board, colour)
    except RuntimeError:
        robot.memory["scale"] = robot.memory.get("scale", 1.0) * 0.7
        raise RuntimeError("the object left the board; the next strike will be slower")
    slid = float((end - mid) @ n)
    error = slid - want
    robot.memory["shots"] = shots + [[v, slid]]
    robot.memory["scale"] = 1.0
    robot.score(-abs(error))
    out = dict(
        speed=v,
        want=want,
        slid=slid,
        error=error,
        sideways=float(np.cross(n, end - mid)[2]),
        height=h2,
    )
    robot.note("result", **out)
    if abs(error) > 0.013:
        raise RuntimeError(
            "missed the band by %.1f mm from its middle; memory is updated" % (error * 1000)
        )
    return out
