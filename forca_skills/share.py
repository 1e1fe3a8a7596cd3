"""Where the files that ship with forca are."""

from functools import cache
from pathlib import Path


@cache
def share() -> Path:
    """The folder with `config/`, `launch/` and `forca_msgs/`: the checkout, or the install's share."""
    beside = Path(__file__).resolve().parent.parent
    candidates = [beside, *(prefix / "share" / "forca" for prefix in (beside, *beside.parents))]
    return next(folder for folder in candidates if (folder / "config" / "cells").is_dir())
