"""The names that the sandbox gives a program, for editors and type checkers."""

# ruff: noqa: F403

from forca_core.pose import Pose as Pose
from forca_skills.program.contact.compliance import *
from forca_skills.program.contact.detectors import *
from forca_skills.program.contact.fits import *
from forca_skills.program.contact.flying import *
from forca_skills.program.contact.following import *
from forca_skills.program.contact.handling import *
from forca_skills.program.contact.insertion import *
from forca_skills.program.contact.location import *
from forca_skills.program.contact.looking import *
from forca_skills.program.contact.probing import *
from forca_skills.program.contact.pushing import *
from forca_skills.program.link import Rejected as Rejected
from forca_skills.program.robot import Robot as Robot
from forca_skills.program.tuning import tunable as tunable
