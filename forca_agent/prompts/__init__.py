"""What the model is told, as templates that fail on a missing value."""

import math

import jinja2

from forca_agent.assignment import Assignment
from forca_agent.jobs import View
from forca_agent.library.store import Library
from forca_core.airframe import posture
from forca_core.config import CellConfig
from forca_core.vec import Vec
from forca_skills.program.reference import reference

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("forca_agent", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.md").render(values)


def system(assignment: Assignment, cell: CellConfig) -> str:
    """How to work, the cell, and the API."""
    api = reference(
        cell.body,
        force=assignment.force,
        basic=assignment.basic,
        views=assignment.feedback == "active",
    )
    return render("system", **dict(assignment), cell=cell, api=api, tips=_tips(cell))


def _tips(cell: CellConfig) -> list[Vec]:
    """Where a flying robot holds its tip, with the tool level and pointing down."""
    postures = [(*(0.0,) * 6, *posture(pitch), 0.0) for pitch in (0.0, math.pi / 2)]
    return [cell.kinematics.frames(joints)[-1][0] for joints in postures] if cell.flight else []


def task(assignment: Assignment, view: View, library: Library) -> str:
    """The instruction, the scene in words, and what the library has for them."""
    kept = library.search(f"{assignment.brief.name} {assignment.brief.instruction}", most=3)
    return render("task", **dict(assignment), scene=view.description, kept=kept)
