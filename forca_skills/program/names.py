"""The names that a program has without an import, and can also import from `forca`."""

from typing import Any

from forca_core.pose import Pose
from forca_skills.program.contact import contact_skills
from forca_skills.program.link import Rejected
from forca_skills.program.robot import Robot
from forca_skills.program.tuning import tunable

PROVIDED: dict[str, Any] = {
    "Pose": Pose,
    "Rejected": Rejected,
    "Robot": Robot,
    "tunable": tunable,
    **contact_skills(),
}
