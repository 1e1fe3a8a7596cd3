"""Where the results of reading a recording may go: never into it, and never over a file unasked."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from forca_agent.recording.bag_files import is_bag
from forca_agent.recording.metadata import METADATA
from forca_agent.run_folder import by_way_of
from forca_core.errors import BadInput


def writable(path: Path) -> bool:
    """The mode counts too: it says what the owner wants, and root would pass `os.access`."""
    there = next(p for p in (path.absolute(), *path.absolute().parents) if p.exists())
    return bool(there.stat().st_mode & 0o222) and os.access(there, os.W_OK)


def default_parent(wanted: Path, inputs: Sequence[Path]) -> Path:
    """`wanted`, unless that is read-only, in an input, or beside a read-only one."""
    here, place = Path.cwd(), wanted.resolve()
    intrudes = any(
        place.is_relative_to(path) or (path.parent == here and not writable(path))
        for path in map(Path.resolve, inputs)
    )
    return Path(tempfile.mkdtemp(prefix="forca-")) if intrudes or not writable(place) else wanted


def check_target(file: Path, inputs: Sequence[Path], *, overwrite: bool) -> None:
    if file.is_dir():
        raise BadInput(f"{file} is a folder. Name a file.")
    if not file.parent.is_dir():
        raise BadInput(f"{file} cannot be written: there is no folder {file.parent}.")
    if file.exists():
        if is_bag(file) or file.name == METADATA or any(map(file.samefile, inputs)):
            raise BadInput(f"{file} is a recording, and forca never writes over one.")
        if not overwrite:
            raise BadInput(f"{file} is there already. Name another file, or add --overwrite.")
    if not (writable(file) and writable(file.parent)):
        raise BadInput(f"{file} cannot be written: that place is read-only.")


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a scratch file, named so that it is none of the user's, to take the place of `file`."""
    try:
        with by_way_of(file.with_name(f".forca-{os.getpid()}.part"), file) as scratch:
            yield scratch
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
