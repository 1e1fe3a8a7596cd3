"""The programs that ship with forca, one for each task."""

from pathlib import Path

from forca_core.errors import BadInput

PROGRAMS = Path(__file__).parent / "programs"


def program_for(scene: str, *, force: bool) -> str:
    file = PROGRAMS / (f"{scene}.py" if force else f"{scene}_no_force.py")
    if not file.is_file():
        kind = "" if force else "vision-only "
        raise BadInput(
            f"The library has no {kind}program for {scene!r}. Give one, or set up a model."
        )
    return file.read_text(encoding="utf-8")
