"""Reads a user's program, in whatever encoding Python itself would."""

import tokenize
from pathlib import Path

from forca_cli.documents import check_size
from forca_core.errors import BadInput


def load_program(path: Path) -> str:
    check_size(path)
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (SyntaxError, UnicodeError) as error:
        raise BadInput(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None
