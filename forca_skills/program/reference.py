"""The API as text, made from its own source."""

import ast
import inspect
import textwrap
from itertools import pairwise
from typing import Any

from forca_core.config import BodyName
from forca_core.pose import Pose
from forca_skills.program.contact import contact_skills
from forca_skills.program.link import Rejected
from forca_skills.program.readings import Blow, Contact, Grasp, Proposal, Tick
from forca_skills.program.robot import Gripper, Robot
from forca_skills.program.scene import Bar, Object, Plane, Region, Scene, Thing
from forca_skills.program.tuning import tunable

CLASSES = (
    Robot,
    Gripper,
    Grasp,
    Contact,
    Blow,
    Tick,
    Pose,
    Scene,
    Region,
    Plane,
    Object,
    Bar,
    Thing,
    Proposal,
    Rejected,
)
NEED_FORCE = frozenset(
    {"Contact", "Robot.probe", "Robot.force", "Robot.torque", "Robot.zero", "Robot.weigh"}
    | {"Tick.force", "Tick.torque", "Tick.in_contact", "Robot.thrust"}
)
# An aerial robot's estimate of torque is too coarse to say where the tool is touched.
OF_NO_USE: dict[BodyName, set[str]] = {
    "arm": {"Robot.base", "Robot.thrust", "aimed", "survey"},
    "aerial": {"Robot.strike", "Blow", "Insertion", "find_opening", "insert_compliantly"}
    | {"Block", "Capsule", "ContactLocator", "Spot", "gripper_shape", "locate_contact"},
}


def reference(
    body: BodyName = "arm", *, force: bool = True, basic: bool = False, views: bool = True
) -> str:
    """Python stubs with their docstrings. Without `force`, whatever needs the wrench is left out."""
    hidden = (frozenset() if force else NEED_FORCE) | (set() if views else {"Robot.view"})
    hidden |= OF_NO_USE[body]
    shown: list[Any] = [*CLASSES, tunable, *([] if basic else contact_skills(force=force).values())]
    return "\n\n".join(_stub(cls, hidden) for cls in shown if cls.__name__ not in hidden)


def _stub(cls: Any, hidden: frozenset[str]) -> str:
    tree = ast.parse(inspect.getsource(cls)).body[0]
    if isinstance(tree, ast.FunctionDef):
        return _method(tree)
    assert isinstance(tree, ast.ClassDef)
    bases = f"({ast.unparse(tree.bases[0])})" if tree.bases else ""
    lines = [_quoted(ast.get_docstring(tree))]
    for node, following in pairwise([*tree.body, None]):
        if isinstance(node, ast.AnnAssign):
            name, line = ast.unparse(node.target), ast.unparse(node)
            if isinstance(following, ast.Expr):
                line += f"  # {ast.literal_eval(following.value)}"
        elif isinstance(node, ast.FunctionDef):
            name, line = node.name, _method(node)
        else:
            continue
        public = not name.startswith("_") or (name == "__init__" and cls not in CLASSES)
        if public and f"{cls.__name__}.{name}" not in hidden:
            lines.append(line)
    return f"class {cls.__name__}{bases}:\n" + textwrap.indent("\n".join(lines), "    ")


def _method(node: ast.FunctionDef) -> str:
    decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
    returns, doc = ast.unparse(node.returns or ast.Constant(None)), ast.get_docstring(node)
    if any(decorator.endswith("property") for decorator in decorators):
        return f"{node.name}: {returns}" + (f"  # {doc}" if doc else "")
    head = "".join(f"@{decorator}\n" for decorator in decorators)
    body = textwrap.indent(_quoted(doc) if doc else "...", "    ")
    return f"{head}def {node.name}({ast.unparse(node.args)}) -> {returns}:\n{body}"


def _quoted(doc: str | None) -> str:
    return '"""' + (doc or "").replace("\n\n", "\n") + '"""'
