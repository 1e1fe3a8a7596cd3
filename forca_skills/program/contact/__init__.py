"""Contact skills that run in the program's own loop. Each module lists its own in `__all__`."""

import importlib
import pkgutil
from typing import Any


def contact_skills(*, force: bool = True) -> dict[str, Any]:
    """Without `force`, only those of modules that set `NEEDS_FORCE = False`."""
    names = sorted(found.name for found in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {
        name: getattr(module, name)
        for module in modules
        if force or not getattr(module, "NEEDS_FORCE", True)
        for name in module.__all__
    }
