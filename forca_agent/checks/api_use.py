"""Finds attributes and arguments that the API does not have, also on paths that no dry run takes."""

import ast
import difflib
import inspect
import typing
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from forca_agent.jobs import Finding, Job
from forca_skills.program.names import PROVIDED
from forca_skills.program.readings import NO_FORCE, NOT_BASIC
from forca_skills.program.reference import CLASSES, NEED_FORCE
from forca_skills.program.robot import Robot

Types = dict[str, Any]


def api_findings(tree: ast.Module, job: Job) -> Iterator[Finding]:
    # A program may hang its own attributes on an object.
    own = {
        n.attr
        for n in ast.walk(tree)
        if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    }
    defined = {getattr(node, "name", None) for node in ast.walk(tree) if isinstance(node, ast.stmt)}
    defined |= {
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module != "forca":
            defined |= {alias.asname or alias.name for alias in node.names}
    for function in tree.body:
        if not isinstance(function, ast.FunctionDef):
            continue
        types = _local_types(
            function, {name: kind for name, kind in PROVIDED.items() if name not in defined}
        )
        for node in ast.walk(function):
            if isinstance(node, ast.Attribute) and node.attr not in own:
                problem = _attribute_problem(node, types, job.force)
            elif isinstance(node, ast.Call):
                problem = _call_problem(node, types, job)
            else:
                continue
            if problem:
                yield Finding(line=node.lineno, message=problem)


@cache
def _members(cls: type) -> Types:
    """Each attribute's type, or the function itself for a method."""
    members = typing.get_type_hints(cls)
    for name, member in inspect.getmembers(cls):
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            members[name] = typing.get_type_hints(getter)["return"]
        elif callable(member):
            members[name] = member
    return {name: kind for name, kind in members.items() if not name.startswith("_")}


def _local_types(function: ast.FunctionDef, known: Types) -> Types:
    """The type of each name that only ever gets one, and that from the API."""
    bindings: Counter[str] = Counter()
    sources: list[tuple[str, ast.expr, bool]] = []
    first = function.args.args[0].arg if function.args.args and function.name == "run" else "robot"
    types = dict(known)
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bindings[node.id] += 1
        elif isinstance(node, ast.arg) and node.arg != first:
            bindings[node.arg] += 1
        elif isinstance(node, ast.arg):
            types[first] = Robot
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            sources.append((target.id, node.value, False))
        elif isinstance(node, ast.For | ast.comprehension) and isinstance(node.target, ast.Name):
            sources.append((node.target.id, node.iter, True))
    types = {name: kind for name, kind in types.items() if not bindings[name]}
    seen: dict[str, list[Any]] = {}
    for name, value, looped in sorted(sources, key=lambda source: source[1].lineno):
        kind = _type_of(value, types)
        seen.setdefault(name, []).append(_element(kind) if looped else kind)
        if seen[name] == [seen[name][0]] * bindings[name]:
            types[name] = seen[name][0]
    return types


def _element(kind: Any) -> Any:
    return next(iter(typing.get_args(kind)), None)


def _type_of(node: ast.expr, types: Types) -> Any:
    if isinstance(node, ast.Name):
        return types.get(node.id)
    if isinstance(node, ast.Attribute) and (owner := _type_of(node.value, types)) in CLASSES:
        return _members(owner).get(node.attr)
    if isinstance(node, ast.Call) and inspect.isroutine(called := _type_of(node.func, types)):
        return typing.get_type_hints(called).get("return")
    return None


def _attribute_problem(node: ast.Attribute, types: Types, force: bool) -> str | None:
    owner = _type_of(node.value, types)
    if owner not in CLASSES or node.attr.startswith("_"):
        return None
    if node.attr not in (members := _members(owner)):
        close = difflib.get_close_matches(node.attr, members, n=1)
        hint = f"Did you mean `{close[0]}`? " if close else ""
        return f"{owner.__name__} has no `{node.attr}`. {hint}It has: {', '.join(sorted(members))}."
    if not force and f"{owner.__name__}.{node.attr}" in NEED_FORCE:
        return NO_FORCE.format(f"`{node.attr}`")
    return None


def _call_problem(node: ast.Call, types: Types, job: Job) -> str | None:
    called = _type_of(node.func, types)
    if not inspect.isroutine(called):
        return None
    keywords = [keyword.arg for keyword in node.keywords]
    if None in keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
        return None
    parameters = inspect.signature(called).parameters
    bare = [p.replace(annotation=p.empty) for name, p in parameters.items() if name != "self"]
    signature = inspect.Signature(bare)
    try:
        signature.bind(*node.args, **{keyword.arg or "": keyword for keyword in node.keywords})
    except TypeError as error:
        return f"`{called.__name__}`: {error}. Call it as `{called.__name__}{signature}`."
    if "press" in keywords and (job.basic or not job.force):
        return (NOT_BASIC if job.force else NO_FORCE).format("`press`")
    return None
