# Model-written: by Claude (Anthropic), from scratch, on the twin's seed 500. Only reformatted since.
import numpy as np
import colorsys

DOWN = (0, 0, -1)
HUES = {"red": (0, 14), "green": (128, 32), "blue": (225, 22), "wood": (29, 14)}


def has_colour(t, name):
    """Whether a region's colour is the named one, by hue."""
    h, s, v = colorsys.rgb_to_hsv(*(np.array(t.color, float) / 255))
    h0, tol = HUES[name]
    return s > 0.35 and v > 0.12 and abs((h * 360 - h0 + 180) % 360 - 180) < tol


def small(t):
    return t.size[0] < 0.13 and t.top < 0.13 and len(t.points) > 60


def find_item(scene, name, near=None):
    """The largest small thing of this colour (within 6 cm of `near`), or None."""
    c = [
        t
        for t in scene.things
        if small(t)
        and has_colour(t, name)
        and (near is None or np.linalg.norm(t.position[:2] - near[:2]) < 0.06)
    ]
    return max(c, key=lambda t: len(t.points)) if c else None


def find_container(scene, name):
    """The upright box round the large container of this colour: centre, axes, half sizes, top."""
    c = [t for t in scene.things if has_colour(t, name) and t.size[0] > 0.13]
    if not c:
        raise RuntimeError("no %s container" % name)
    main = max(c, key=lambda t: len(t.points))
    P = np.vstack(
        [
            t.points
            for t in scene.things
            if has_colour(t, name)
            and abs(t.top - main.top) < 0.02
            and np.linalg.norm(t.position[:2] - main.position[:2]) < 0.25
        ]
    )[:, :2]
    best = None
    for a in np.radians(np.arange(0, 90, 1.0)):
        A = np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]])
        lo, hi = np.percentile(P @ A.T, [0.3, 99.7], axis=0)
        if best is None or np.prod(hi - lo) < best[0]:
            best = (np.prod(hi - lo), A, lo, hi)
    _, A, lo, hi = best
    return dict(name=name, c=(lo + hi) / 2 @ A, A=A, half=(hi - lo) / 2, top=float(main.top))


def rise(robot, z):
    if robot.position[2] < z - 0.002:
        robot.move_by((0, 0, z - robot.position[2]))


def look_into(robot, box):
    """Look down into a container with the wrist camera, from as nearly above it as the arm reaches."""
    u = box["c"] / np.linalg.norm(box["c"])
    for back in np.arange(0, 0.2, 0.02):
        for up in (0.15, 0.12):
            p = Pose.facing((0, 0, 0), DOWN, (-u[1], u[0], 0))
            xy = box["c"] - back * u - (p.rotation @ robot.wrist_camera.position)[:2]
            p = p.moved((xy[0], xy[1], max(box["top"] + up, 0.3)))
            cl = robot.clearance(p)
            if (
                cl is not None
                and cl > 0.02
                and robot.clearance(p.moved((0.015 * u[0], 0.015 * u[1], 0.01))) is not None
            ):
                robot.move_to(p)
                return robot.observe("wrist")
    look_at(robot, (*box["c"], box["top"] - 0.1), 0.42)
    return robot.observe("wrist")


def find_floor(robot, scene, box):
    """Set box['floor'] to the height of the highest broad level surface inside it (None if unseen)."""
    P = scene.points.reshape(-1, 3)
    P = P[np.isfinite(P).all(1)]
    L = (P[:, :2] - box["c"]) @ box["A"].T
    m = (np.abs(L) < box["half"] - 0.03).all(1) & (P[:, 2] < box["top"] - 0.015)
    z = P[m, 2]
    L = L[m]
    box["floor"] = None
    for h in np.arange(box["top"] - 0.02, -0.006, -0.003):
        k = np.abs(z - h) < 0.004
        if k.sum() > max(800, 0.2 * len(z)):
            h = np.median(z[np.abs(z - h) < 0.012])
            k = np.abs(z - h) < 0.005
            box["floor"] = float(h)
            box["seen"] = np.percentile(L[k], [1, 99], axis=0)
            break
    robot.note("container", box=str(box), points=len(z))


def put_into(robot, held, box, safe):
    """Lower the held thing into an open-topped container with the whole hand centred, set it down by touch, let go and rise."""
    floor = box["floor"] if box["floor"] is not None else box["top"] / 2
    x0 = robot.pose.rotation[:, 0]
    best = None
    u = box["c"] / np.linalg.norm(box["c"])
    home = np.array([-u[1], u[0], 0])
    for i in (0, 1):
        for sg in (1, -1):
            x = np.append(sg * box["A"][i], 0)
            R = Pose.facing((0, 0, 0), DOWN, x).rotation
            for d0 in (0, -0.02, 0.02):
                for d1 in (0, -0.02, 0.02):
                    d = np.array([d0, d1])
                    margin = min(
                        box["half"][i] - 0.085 - abs(d[i]),
                        box["half"][1 - i] - 0.072 - abs(d[1 - i]),
                    )
                    xy = box["c"] + d @ box["A"] + 0.017 * R[:2, 1]
                    p = Pose.facing((xy[0], xy[1], floor - (R @ held.foot)[2]), DOWN, x)
                    cl = [
                        robot.clearance(p.moved((0, 0, h)))
                        for h in (0.035, 0.09, 0.15, max(0.15, safe - p.position[2]))
                    ]
                    if any(c is None for c in cl):
                        continue
                    sc = (
                        min(min(cl), 0.025)
                        + 0.5 * min(margin, 0.03)
                        + 0.004 * (x @ home)
                        + 0.002 * (x @ x0)
                        - 0.05 * np.abs(d).sum()
                    )
                    if best is None or sc > best[0]:
                        best = (sc, p, cl, margin)
    if best is None:
        raise RuntimeError("container out of reach")
    _, p, cl, margin = best
    robot.note("place pose", p=p.position, x=p.rotation[:, 0], clearance=cl, margin=margin)
    rise(robot, safe)
    robot.move_to(p.moved((0, 0, safe - p.position[2])))
    robot.move_to(p.moved((0, 0, 0.018)), speed=0.08, max_force=5.0)
    if robot.position[2] > p.position[2] + 0.025:
        raise RuntimeError("blocked on the way down at %s" % robot.position)
    robot.wait(0.2)
    c = robot.probe(DOWN, 0.035 if box["floor"] is not None else floor + 0.002, force=3.0)
    under = c.position + p.rotation @ held.foot
    robot.note(
        "set down",
        touched=c.touched,
        underside=under,
        floor=box["floor"],
        force=c.force,
        torque=robot.torque,
        width=robot.gripper.width,
    )
    if not c.touched or (box["floor"] is not None and under[2] > floor + 0.009):
        raise RuntimeError("the thing is not resting on the floor; keeping hold")
    robot.gripper.open(min(0.11, held.width + 0.02), speed=0.04)
    robot.move_by((0, 0, safe - robot.position[2]), speed=0.15)
    return under


def graspable(robot, t):
    return any(g.clearance > 0.002 for g in robot.grasps(t))


def move_neighbour(robot, scene, target, boxes):
    """Make room round `target`: set its nearest graspable neighbour down on a free part of the table."""
    items = [t for t in scene.things if small(t)]
    for t in sorted(items, key=lambda t: np.linalg.norm(t.position[:2] - target.position[:2])):
        if t.id == target.id or not graspable(robot, t):
            continue
        spots = [
            np.array([x, y])
            for x in np.arange(0.32, 0.72, 0.04)
            for y in np.arange(-0.4, 0.41, 0.04)
        ]
        spots = [
            s
            for s in spots
            if np.linalg.norm(s) < 0.75
            and all(np.linalg.norm(s - o.position[:2]) > 0.12 for o in items)
            and all((np.abs((s - b["c"]) @ b["A"].T) > b["half"] + 0.14).any() for b in boxes)
        ]
        if not spots:
            break
        s = min(spots, key=lambda s: np.linalg.norm(s - t.position[:2]))
        place(robot, pick(robot, t), (s[0], s[1], 0))
        return True
    return False


def run(robot):
    s = robot.observe()
    boxes = {"red": find_container(s, "blue"), "green": find_container(s, "wood")}
    first = {n: find_item(s, n) for n in boxes}
    items = [t.position for t in s.things if small(t) and t.bottom < 0.02]
    top = max(b["top"] for b in boxes.values())
    for b in boxes.values():
        find_floor(robot, look_into(robot, b), b)
    todo = ["red", "green"]
    out = {}
    moved = 0
    where = {n: (t.position if t is not None else np.mean(items, axis=0)) for n, t in first.items()}
    while todo:
        look_at(robot, np.mean([where[n] for n in todo], axis=0), 0.42)
        s = robot.observe("wrist")
        found = {n: find_item(s, n) for n in todo}
        found = {n: t for n, t in found.items() if t is not None}
        if not found:
            raise RuntimeError("cannot see %s" % todo)
        for n, t in found.items():
            where[n] = t.position
            robot.note(
                n,
                position=t.position,
                size=t.size,
                grasps=[(round(g.quality, 2), round(g.clearance, 4)) for g in robot.grasps(t)[:3]],
            )
        ok = [n for n in found if graspable(robot, found[n])]
        if not ok:
            if moved < 2 and move_neighbour(robot, s, next(iter(found.values())), boxes.values()):
                moved += 1
                continue
            ok = list(found)
        n = ok[0]
        b = boxes[n]
        held = pick(robot, found[n], force=20.0)
        robot.note("held", item=n, mass=held.mass, width=held.width, foot=held.foot)
        under = put_into(robot, held, b, top + held.foot[2] + 0.05)
        seen = [
            t
            for t in look_into(robot, b).things
            if has_colour(t, n) and np.linalg.norm(t.position[:2] - under[:2]) < 0.06
        ]
        out[n] = dict(
            underside=under.round(4).tolist(),
            floor=b["floor"],
            seen=[(t.position.round(3).tolist(), round(t.top, 3)) for t in seen],
        )
        todo.remove(n)
    out["left"] = [
        (list(map(int, t.color)), t.position.round(3).tolist())
        for t in robot.observe().things
        if small(t)
    ]
    return out
