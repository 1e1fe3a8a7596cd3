import numpy as np

UP = np.array([0.0, 0.0, 1.0])


def yellow(c):
    c = np.asarray(c, float)
    return (
        (c[..., 0] > 2.5 * c[..., 2])
        & (c[..., 1] > 2.3 * c[..., 2])
        & (c[..., 1] > 0.72 * c[..., 0])
        & (c[..., 0] > 0.9 * c[..., 1])
        & (c[..., 0] > 35)
    )


def blue(c):
    c = np.asarray(c, float)
    return (c[..., 2] > 2.8 * c[..., 0]) & (c[..., 2] > 1.8 * c[..., 1]) & (c[..., 2] > 35)


def cloud(s, test):
    """World points of the pixels whose colour passes `test`."""
    P = s.points
    return P[test(s.color) & np.isfinite(P).all(-1)]


def front_line(B, n, tol=0.006):
    """The foremost well-supported line in plan through points B, roughly square to inward n. Returns point, inward normal."""
    best = None
    B = B[:: max(1, len(B) // 6000)]
    a0 = np.arctan2(n[1], n[0])
    for a in a0 + np.radians(np.arange(-15, 15.01, 0.25)):
        m = np.array([np.cos(a), np.sin(a), 0])
        d = B @ m
        lo = np.percentile(d, 3)
        for o in (0, 0.005, 0.01, 0.02, 0.03):
            k = np.abs(d - lo - o) < tol
            if best is None or k.sum() > best[0]:
                best = (k.sum(), k)
    k = best[1]
    for _ in range(3):
        c = B[k].mean(0)
        v = np.linalg.eigh(np.cov(B[k, :2].T))[1][:, 0]
        m = np.array([v[0], v[1], 0.0])
        m *= np.sign(m @ n)
        k = np.abs((B - c) @ m) < tol
    return c, m


def fronts(s, e, n):
    """Yellow carton fronts near the shelf edge (point e, inward n): middle u, protrusion p, yaw th, width w."""
    u = np.cross(n, UP)
    out = []
    ym = yellow(s.color) & np.isfinite(s.points).all(-1)
    Y = s.points[ym]
    Y = Y[(np.abs((Y - e) @ n) < 0.5) & (Y[:, 2] > e[2] - 0.1) & (Y[:, 2] < e[2] + 0.5)]

    def runs(P, t):
        P = P[np.argsort(P @ t)]
        return [Q for Q in np.split(P, np.where(np.diff(P @ t) > 0.015)[0] + 1) if len(Q) >= 200]

    # Planes are only seeds: a flush carton merges with the rack's front, so refit on yellow pixels alone.
    for pl in s.planes:
        if pl.normal @ n > -0.75:
            continue
        P = s.points[pl.mask & ym]
        if len(P) < 200:
            continue
        m0 = -np.array([pl.normal[0], pl.normal[1], 0.0])
        m0 /= np.linalg.norm(m0)
        for Q in runs(P, np.cross(m0, UP)):
            m = m0
            t = np.cross(m, UP)
            for _ in range(3):
                lo, hi = np.percentile(Q @ t, [8, 92])
                if hi - lo < 0.03:
                    break
                K = Q[(Q @ t >= lo) & (Q @ t <= hi)]
                c = K.mean(0)
                v = np.linalg.eigh(np.cov(K[:, :2].T))[1][:, 0]
                m = np.array([v[0], v[1], 0.0])
                m *= np.sign(m @ n)
                t = np.cross(m, UP)
                R = runs(Y[np.abs((Y - c) @ m) < 0.007], t)
                if R:
                    Q = min(R, key=lambda X: np.abs((X - c) @ t).min())
            lo, hi = np.percentile(Q @ t, [0.3, 99.7])
            mid = t * (lo + hi) / 2 + m * np.median(Q @ m)
            z0, z1 = np.percentile(Q[:, 2], [0.3, 99.7])
            p = -(mid - e) @ n
            if hi - lo < 0.07 or abs(p) > 0.45 or abs(z0 - e[2]) > 0.15 or m @ n < 0.75:
                continue
            if any(abs(d["u"] - (mid - e) @ u) < 0.04 for d in out):
                continue
            out.append(
                dict(
                    u=float((mid - e) @ u),
                    p=float(p),
                    th=float(np.arctan2(-m @ u, m @ n)),
                    w=float(hi - lo),
                    z0=float(z0),
                    z1=float(z1),
                )
            )
    return sorted(out, key=lambda c: c["u"])


def fmt(c):
    return "u %.3f p %.4f yaw %.1f w %.3f z %.3f..%.3f" % (
        c["u"],
        c["p"],
        np.degrees(c["th"]),
        c["w"],
        c["z0"],
        c["z1"],
    )


def find_rack(robot):
    """Survey, then look at the rack square on. Returns edge point (at shelf height), inward normal, cartons."""
    ss = survey(robot)
    B = np.vstack([cloud(s, blue)[::5] for s in ss])
    pls = [p for s in ss for p in s.planes if abs(p.normal[2]) < 0.2]
    if len(B) < 50:
        return None
    ys = [p for p in pls if yellow(p.color) and np.linalg.norm(B - p.position, axis=1).min() < 0.45]
    if not ys:
        return None
    Y = np.vstack([p.points[::3] for p in ys])
    yc = Y.mean(0)
    z = np.percentile(Y[:, 2], 0.5)
    B = B[np.linalg.norm((B - yc)[:, :2], axis=1) < 1.6]
    bs = [p for p in pls if blue(p.color) and np.linalg.norm((p.position - yc)[:2]) < 1.3]
    g = max(bs or ys, key=lambda p: np.ptp(p.points @ np.cross(p.normal, UP)))
    n = -np.array([g.normal[0], g.normal[1], 0.0])
    n /= np.linalg.norm(n)
    # The rack is thinnest in plan along its true normal.
    angles = np.arctan2(n[1], n[0]) + np.radians(np.arange(-30, 30.1, 1.0))
    n = min(
        (np.array([np.cos(a), np.sin(a), 0.0]) for a in angles),
        key=lambda m: np.ptp(np.percentile(B @ m, [0.5, 99.5])),
    )
    u = np.cross(n, UP)
    lo, hi = np.percentile(B @ u, [0.5, 99.5])
    e = u * (lo + hi) / 2 + n * np.percentile(B @ n, 3) + UP * z
    print("rough", e, n, "width", hi - lo)
    offs = [0.0] if hi - lo < 1.3 else [-(hi - lo) / 5, (hi - lo) / 5]
    offs.sort(key=lambda o: np.linalg.norm(e + u * o - robot.position))
    looks = []
    for o in offs:
        for back in (0.8, 0.65, 0.5):
            try:
                robot.move_to(aimed(e + u * o - n * back - UP * 0.07, n, 0.0))
                break
            except Rejected as x:
                print("overview refused", x)
        robot.wait(0.3)
        looks.append(robot.observe())
    cs = [c for s in looks for c in fronts(s, e, n)]
    if not cs:
        return None
    e[2] = z = np.median([c["z0"] for c in cs])
    B = np.vstack([cloud(s, blue) for s in looks])
    B = B[
        (B[:, 2] < z - 0.004)
        & (B[:, 2] > z - 0.03)
        & (np.abs((B - e) @ n) < 0.15)
        & (B @ u > lo + 0.07)
        & (B @ u < hi - 0.07)
    ]
    c, n = front_line(B, n)
    e = np.array([c[0], c[1], z])
    cs = []
    for c in sorted([c for s in looks for c in fronts(s, e, n)], key=lambda c: -c["w"]):
        if all(abs(c["u"] - d["u"]) > d["w"] / 2 for d in cs):
            cs.append(c)
    cs.sort(key=lambda c: c["u"])
    if (robot.position - e) @ np.cross(n, UP) > 0:
        cs.reverse()
    print("edge", e, n, len(B))
    return e, n, cs


def measure(robot, e, n, c):
    """Look at one carton from 0.5 m; protrusion is taken against the shelf lip in the same picture if it shows."""
    u = np.cross(n, UP)
    robot.move_to(aimed(e + u * c["u"] - n * (max(c["p"], 0) + 0.34) + UP * 0.045, n, 0.0))
    robot.wait(0.2)
    s = robot.observe()
    cs = [d for d in fronts(s, e, n) if abs(d["u"] - c["u"]) < 0.15]
    if not cs:
        raise RuntimeError("carton lost: " + fmt(c))
    d = min(cs, key=lambda d: abs(d["u"] - c["u"]))
    B = cloud(s, blue) - e
    B = B[
        (B[:, 2] < -0.006)
        & (B[:, 2] > -0.03)
        & (np.abs(B @ n) < 0.015)
        & (np.abs(B @ u - d["u"]) < d["w"] / 2)
    ]
    d["lip"] = float(np.median(B @ n)) if len(B) > 150 else 0.0
    d["p"] += d["lip"]
    print(fmt(d), "lip %.4f (%d)" % (d["lip"], len(B)))
    return d


def push_line(robot, start, goal, n, limit=20.0):
    """Push until the measured tip is at `goal` along n, whatever the base's give. Returns the peak force."""
    v = goal - start
    L = np.linalg.norm(v)
    v = v / L
    peak = 0.0
    for t in robot.servo(100):
        left = (goal - t.position) @ n / (v @ n)
        f = np.linalg.norm(t.force)
        peak = max(peak, f)
        if left < 0.001 or f > limit or t.time > L / 0.03 + 7:
            break
        t.command(velocity=v * float(np.clip(1.8 * left, 0.007, 0.033)))
    return peak


def nudge(robot, e, n, c, bias, hurry):
    """One planned push by the open fingers: off centre to turn the carton square, central to slide it home."""
    u = np.cross(n, UP)
    w, p, th = c["w"], c["p"], c["th"]
    D = 0.32
    d = D / 2
    c2 = 0.9 * (w * w + D * D) / 12
    op = float(np.clip(w - 0.07, 0.03, 0.11))
    h = op / 2 + 0.006
    if abs(robot.gripper.width - op) > 0.005:
        robot.gripper.open(op)
    rmax = w / 2 - 0.025
    turn = -th
    sg = 1.0 if turn >= 0 else -1.0
    if abs(th) > np.radians(3.5) or (p < 0.012 and abs(th) > np.radians(2)):
        arm = max(rmax - sg * bias, 0.03)
        a = max(c2 * abs(turn) / arm, 0.45 * p)
        a = max(min(a, max(0.8 * p, min(p + 0.008, 0.016))), 0.002)
    else:
        a = p - 0.028 if (p > 0.07 and not hurry) else p
        a = max(a, 0.002)
    r = sg * max(c2 * abs(turn) / a, h) + bias
    side = 0.0
    if sg * r > rmax:
        r = sg * rmax
        arm = max(sg * (r - bias), 0.02)
        k = min(max((c2 * abs(turn) / a - arm) / d, 0.0), 0.3)
        side = sg * k * a
        turn = sg * min(abs(turn), a * (arm + k * d) / c2)

    def ax(t):
        return u * np.cos(t) + n * np.sin(t), n * np.cos(t) - u * np.sin(t)

    t0, m0 = ax(th)
    t1, m1 = ax(th + turn)
    tm, mm = ax(th + turn / 2)
    mid = e + u * c["u"] - n * (p - c["lip"])
    mid1 = mid + m0 * d + mm * a + tm * side - m1 * d
    mid1 += n * (a - (mid1 - mid) @ n)
    lift = UP * 0.045 - u * sg * h
    A = mid + t0 * r + lift
    G = mid1 + t1 * r + lift
    if np.linalg.norm(G - A) < 0.003 or (G - A) @ n < 0.002:
        G = A + n * 0.003
    robot.move_to(aimed(A - n * 0.035, n, 0.0))
    robot.move_to(aimed(A - n * 0.008, n, 0.0), speed=0.035, max_force=4.0)
    peak = push_line(robot, A - n * 0.008, G, n)
    print(
        "push r %.3f a %.3f turn %.1f peak %.1f short %.4f"
        % (r, a, np.degrees(turn), peak, (G - robot.position) @ n)
    )
    robot.move_by(-n * (0.03 + peak / 420), speed=0.035, max_force=24.0)
    return turn, a, c2


def good(c, dp=0.007, da=2.5):
    return c["p"] < dp and abs(c["th"]) < np.radians(da)


def run(robot):
    np.set_printoptions(precision=4, suppress=True)
    found = find_rack(robot)
    if found is None:
        print("NO RACK WITH CARTONS FOUND")
        return "failed: nothing found"
    e, n, cs = found
    for c in cs:
        print("found", fmt(c))
    for i, c in enumerate(cs):
        if robot.time > 225:
            break
        c = measure(robot, e, n, c)
        bias = 0.0
        for k in range(6):
            spare = 225 - robot.time - 36 * (len(cs) - 1 - i)
            if (
                good(c)
                or robot.time > 218
                or c["p"] < -0.011
                or (spare < 12 and good(c, 0.012, 4.0))
            ):
                break
            turn, a, c2 = nudge(robot, e, n, c, bias, spare < 32)
            d = measure(robot, e, n, dict(c, p=c["p"] - a))
            moved = c["p"] - d["p"]
            if moved > 0.015:
                bias = float(
                    np.clip(
                        bias + np.clip(c2 * (turn - (d["th"] - c["th"])) / moved, -0.04, 0.04),
                        -c["w"] / 4,
                        c["w"] / 4,
                    )
                )
            c = d
        cs[i] = c
    ok = all(abs(c["p"]) < 0.014 and abs(c["th"]) < np.radians(4.7) for c in cs)
    if robot.time < 222:
        try:
            robot.move_to(
                aimed(e - n * 0.8 + np.cross(n, UP) * np.mean([c["u"] for c in cs]), n, 0.0)
            )
            for c in fronts(robot.observe(), e, n):
                print("final", fmt(c))
        except Rejected as x:
            print(x)
    return dict(ok=bool(ok), cartons=[fmt(c) for c in cs])
