"""Each skill on the twin. The programs are told where things are, so as to test only the skill."""

import math
import textwrap

import numpy as np
import pytest


def roll_out(cell, body, **known):
    """Run `body` with `out`, `along`, `up` and `bar` (the true grasp), where there is a bar."""
    twin = cell.cell.twin
    if "surface" not in cell.setup.hidden.scene:
        site = twin.data.site("grasp")
        inward, along, up = site.xmat.reshape(3, 3).T
        known |= {"bar": site.xpos, "out": -inward, "along": along, "up": up}
    names = "".join(f"{name} = np.array({np.array(v).tolist()})\n" for name, v in known.items())
    body = textwrap.indent(textwrap.dedent(body), "    ")
    outcome = cell.run(f"import numpy as np\n{names}def run(robot):{body}")
    assert outcome.status == "completed", outcome.reason
    return outcome.result


def grasped(body, force=30):
    return f"""
robot.move_to(Pose.facing(bar + 0.05 * out, -out, up))
robot.gripper.open(0.03)
robot.move_to(bar - 0.01 * out)
robot.gripper.close(force={force}, speed=0.03)
{textwrap.dedent(body)}"""


def degrees_apart(a, b):
    return math.degrees(math.acos(min(1, abs(np.dot(a, b)))))


def test_a_slide_is_followed_from_a_poor_guess_to_its_end_stop(bench):
    cell = bench("drawer", pull_force=10)
    data = cell.cell.twin.data
    data_out = -data.site("grasp").xmat.reshape(3, 3)[:, 0].copy()
    cell.cell.twin.model.joint("drawer").range[1] = 0.1
    travel = roll_out(
        cell,
        grasped("""
            guess = out + 0.25 * along + 0.25 * up
            return vars(move_compliantly(robot, guess, 0.3, speed=0.01, max_force=20))
        """),
    )
    assert travel["ended"] == "end_stop"
    assert cell.truth["opened"] == pytest.approx(0.1, abs=0.001)
    assert travel["distance"] == pytest.approx(0.1, abs=0.003)
    assert travel["axis"] is None
    assert degrees_apart(travel["direction"], data_out) < 3
    # The rails flex under the poor guess, which passes for a slight turn.
    assert degrees_apart(data.site("tip").xmat[2::3], data_out) < 7


def test_a_hinge_is_followed_with_the_tool_turning(bench):
    cell = bench("door", lever_force=14, lever_travel=0.8)
    travel = roll_out(cell, grasped("return vars(move_compliantly(robot, -up, 0.2, speed=0.015))"))
    data = cell.cell.twin.data
    assert travel["ended"] == "end_stop"
    assert data.joint("lever").qpos[0] == pytest.approx(0.8, abs=0.02)
    assert travel["angle"] == pytest.approx(0.8, abs=0.12)
    assert degrees_apart(travel["axis"], data.joint("lever").xaxis) < 5
    assert degrees_apart(data.site("tip").xmat[1::3], data.site("grasp").xmat[1::3]) < 6
    assert cell.truth["peak_force"] < 25


@pytest.mark.parametrize(("grip", "ended"), [(40, "blocked"), (8, "lost")])
def test_a_latched_door_blocks_a_firm_grip_and_escapes_a_weak_one(bench, grip, ended):
    cell = bench("door")
    body = "return move_compliantly(robot, out, 0.1, max_force=20).ended"
    assert roll_out(cell, grasped(body, grip)) == ended
    assert cell.truth["peak_force"] < 28


def test_a_slip_is_found_at_the_force_that_friction_holds(bench):
    cell = bench("door", friction=0.4)
    body = """
        slip = Slip()
        return move_until(robot, slip, out, 0.008, speed=0.004), slip.force
    """
    cell.cell.twin.model.joint("door").range[1] = 1e-4
    slipped, force = roll_out(cell, grasped(body, force=12))
    assert slipped
    assert force == pytest.approx(2 * 12 * 0.4, abs=1.5)


def test_a_soft_spring_is_no_slip_end_stop_or_impact(bench):
    fired = roll_out(
        bench("surface", stiffness=800),
        """
        robot.probe((0, 0, -1), 0.05, force=1.5, speed=0.02)
        detectors = [Slip(), EndStop(), Impact()]
        for tick in robot.servo():
            fired = [detector.update(tick) for detector in detectors]
            tick.command(velocity=(0, 0, -0.01))
            if tick.force[2] < -12:
                return fired
        """,
    )
    assert fired == [False] * 3


def test_an_impact_is_found_where_it_happened(bench):
    cell = bench("surface", stiffness=20000)
    hit, position, direction = roll_out(
        cell,
        """
        impact = Impact()
        return move_until(robot, impact, (0, 0, -1), 0.05), impact.position, impact.direction
        """,
    )
    assert hit
    assert position[2] == pytest.approx(cell.truth["surface_height"], abs=0.0004)
    assert direction[2] < -0.9
    assert cell.truth["peak_force"] < 15


def test_probes_give_a_face_its_edge_and_a_bar(bench):
    cell = bench("drawer", seed=2)
    model, data = cell.cell.twin.model, cell.cell.twin.data
    axes = data.site("grasp").xmat.reshape(3, 3).T.copy()
    bar, radius = data.site("grasp").xpos.copy(), model.geom("handle").size[0]
    top = data.body("drawer").xpos + np.array([0, 0, 0.075])
    plane, edge, rod = roll_out(
        cell,
        """
        robot.gripper.open(0)
        robot.move_to(Pose.facing(top + 0.05 * out, -out, up))
        starts = [top + 0.003 * out + y * along + z * up for y, z in ((-0.04, -0.01), (0, -0.03), (0.04, -0.01))]
        face = probe_points(robot, starts, -out, 0.01)
        robot.move_by(0.022 * up)
        starts = [top - 0.005 * out + y * along + 0.012 * up for y in (0.03, -0.03)]
        side = probe_points(robot, starts, -up, 0.01) - 0.008 * up
        robot.move_by(0.07 * out)

        two = [bar + y * along for y in (-0.025, 0.025)]
        front = probe_points(robot, [p + 0.011 * out for p in two], -out, 0.01)
        robot.gripper.open(0.022)
        inside = [p - 0.01 * out for p in two]
        above = probe_points(robot, inside, -up, 0.01) + 0.011 * up
        below = probe_points(robot, inside, up, 0.01) - 0.011 * up
        rod = fit_bar([*front, *above, *below], normals=np.repeat([out, up, -up], 2, axis=0))
        return [vars(fit) for fit in (fit_plane(face, towards=out), fit_edge(face, side), rod)]
        """,
        top=top,
    )
    assert np.dot(plane["direction"], axes[0]) < -math.cos(3 * plane["angle_error"])
    assert abs((plane["position"] - top) @ axes[0]) < 0.0004
    for fit, point in ((edge, top), (rod, bar)):
        assert degrees_apart(fit["direction"], axes[1]) < 0.7
        assert np.linalg.norm(np.cross(fit["position"] - point, axes[1])) < 0.0005
    assert rod["radius"] == pytest.approx(radius, abs=0.0003)


@pytest.mark.parametrize(("sign", "depth", "part"), [(-1, 0.008, "-x"), (1, 0.03, "+x")])
def test_a_contact_is_placed_on_the_right_finger(bench, sign, depth, part):
    cell = bench("door", lever_force=40)
    spot = roll_out(
        cell,
        f"""
        beside = bar - {sign} * 0.021 * up
        robot.move_to(Pose.facing(beside + 0.05 * out, -out, up))
        robot.gripper.open(0)
        robot.move_to(beside - {depth} * out)
        robot.zero()
        assert locate_contact(robot) is None
        robot.probe({sign} * up, 0.02, force=8)
        return locate_contact(robot).__dict__
        """,
    )
    model, data = cell.cell.twin.model, cell.cell.twin.data
    contacts = data.contact.pos[(data.contact.geom == model.geom("lever").id).any(axis=1)]
    miss = min(math.dist(spot["position"], point) for point in [*contacts, contacts.mean(axis=0)])
    assert spot["explained"]
    assert spot["certainty"] > 0.9
    assert spot["part"] == f"{part} finger"
    assert spot["on_tool"][2] == pytest.approx(-depth, abs=0.004)
    assert miss < max(2 * spot["error"], 0.009)
