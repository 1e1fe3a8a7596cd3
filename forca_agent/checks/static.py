"""Checks on a program's text. They give early, clear answers; the sandbox is what enforces."""

import ast
import sys
import warnings
from collections.abc import Iterator

import numpy as np
from pyflakes import checker, messages

from forca_agent.checks.api_use import api_findings
from forca_agent.jobs import Finding, Job
from forca_agent.tuning import BadTunable, tunables
from forca_skills.program.contact import contact_skills
from forca_skills.program.names import PROVIDED
from forca_skills.program.readings import NO_FORCE, NOT_BASIC

MAX_SOURCE = 200_000
OUTSIDE_WORLD = frozenset(
    """asyncio concurrent ctypes dbm fcntl ftplib glob http importlib mmap multiprocessing os pathlib
    posix pty resource select selectors shelve shutil signal smtplib socket socketserver sqlite3 ssl
    subprocess tempfile threading tkinter urllib webbrowser xmlrpc""".split()  # noqa: SIM905
)
NUMPY_FILES = ("save", "savez", "savez_compressed", "savetxt", "fromfile", "memmap")
IMPORTABLE = (sys.stdlib_module_names - OUTSIDE_WORLD) | {"numpy", "scipy", "forca", "library"}


def static_findings(job: Job) -> list[Finding]:
    source = job.source
    if len(source) > MAX_SOURCE:
        return [Finding(line=0, message=f"A program may have {MAX_SOURCE} characters at most.")]
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            compile(tree, "<program>", "exec", dont_inherit=True)
        found = [
            *_entry(tree),
            *_imports(tree, job),
            *_names(tree, job),
            *_numpy_use(tree),
            *api_findings(tree, job),
        ]
        tunables(source)
    except BadTunable as error:
        return [Finding(line=error.line, message=str(error))]
    except SyntaxError as error:
        message = f"{type(error).__name__}: {error.msg}. Correct the Python there."
        return [Finding(line=error.lineno or 0, message=message)]
    except ValueError as error:
        return [Finding(line=0, message=f"This is not Python source: {error}.")]
    except (RecursionError, MemoryError):
        return [
            Finding(line=0, message="The program is nested too deeply. Split long expressions.")
        ]
    return sorted(set(found), key=lambda finding: (finding.line, finding.message))


def _entry(tree: ast.Module) -> Iterator[Finding]:
    runs = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "run"]
    if not runs:
        yield Finding(line=0, message="There is no `def run(robot):` at the top level. Add one.")
        return
    run = runs[-1]
    positional = [*run.args.posonlyargs, *run.args.args]
    if not positional or len(positional) - len(run.args.defaults) > 1:
        yield Finding(line=run.lineno, message="`run` must take one argument: `def run(robot):`.")
    if _yields(run):
        yield Finding(line=run.lineno, message="`run` must not yield: it would never start.")


def _yields(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Yield | ast.YieldFrom)
        or (not isinstance(child, ast.FunctionDef | ast.Lambda) and _yields(child))
        for child in ast.iter_child_nodes(node)
    )


def _imports(tree: ast.Module, job: Job) -> Iterator[Finding]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = ["." * node.level + (node.module or "")]
        else:
            continue
        for name in names:
            package, _, entry = name.partition(".")
            if package == "library" and entry not in job.modules:
                message = (
                    f"The library has no entry {entry!r}. Use `from library.NAME import routine`."
                )
                yield Finding(line=node.lineno, message=message)
            elif package not in IMPORTABLE:
                yield Finding(
                    line=node.lineno,
                    message=f"`{name}` cannot be imported: a program has no files, network or "
                    "processes. Use numpy, scipy and the pure standard library.",
                )


def _numpy_use(tree: ast.Module) -> Iterator[Finding]:
    imports = (
        alias for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names
    )
    aliases = {alias.asname or alias.name for alias in imports if alias.name == "numpy"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in aliases:
            if node.attr in NUMPY_FILES:
                message = f"`{node.attr}` cannot work: a program has no files. Use robot.memory."
                yield Finding(line=node.lineno, message=message)
            elif node.attr not in dir(np):
                yield Finding(
                    line=node.lineno, message=f"numpy {np.__version__} has no `{node.attr}`."
                )


def _names(tree: ast.Module, job: Job) -> Iterator[Finding]:
    withheld = contact_skills().keys() - ({} if job.basic else contact_skills(force=job.force))
    why = NOT_BASIC if job.basic else NO_FORCE
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == "forca":
            for name in withheld & {alias.name for alias in node.names}:
                yield Finding(line=node.lineno, message=why.format(f"`{name}`"))
    for found in checker.Checker(tree, builtins=PROVIDED.keys() - withheld).messages:
        if isinstance(found, messages.UndefinedName):
            (name,) = found.message_args
            message = f"`{name}` is not defined. Define or import it first."
            yield Finding(
                line=found.lineno, message=why.format(f"`{name}`") if name in withheld else message
            )
