"""Programs that worked: those that ship with forca, and those that runs have added."""

from pathlib import Path

from forca_core.errors import BadInput

PROGRAMS = Path(__file__).parent / "programs"


def program_for(scene: str, *, force: bool) -> str:
    """The shipped one. A program that needs no force sensing is its own vision-only baseline."""
    scene = scene.replace("-", "_")
    baseline = PROGRAMS / f"{scene}_no_force.py"
    file = baseline if baseline.is_file() and not force else PROGRAMS / f"{scene}.py"
    if not file.is_file():
        raise BadInput(
            "The library has no program for this task. Give one as a file, or set OPENAI_API_KEY or "
            "OPENAI_BASE_URL so that a model writes it."
        )
    return file.read_text(encoding="utf-8")
