"""Everything that a program may say. Nothing from the sandbox is used until it has passed here."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from forca_agent.jobs import Json
from forca_core.config import Strict


class Request(Strict):
    line: int = Field(default=0, ge=0, lt=2**31)


class Bare(Request):
    call: Literal[
        "ready",
        "sense",
        "fingers",
        "weigh",
        "wrist_camera",
        "base",
        "precision",
        "zero",
        "end_servo",
    ]


class WithGoal(Request):
    """The goal is validated on its own, so that a bad number is an error that the program sees."""

    model_config = ConfigDict(allow_inf_nan=True)
    call: Literal[
        "move",
        "probe",
        "strike",
        "grip",
        "tighten",
        "servo",
        "observe",
        "segment",
        "grasps",
        "carry",
        "clearance",
    ]
    goal: dict[str, Any]
    setpoint: dict[str, Any] | None = None


class Wait(Request):
    model_config = ConfigDict(allow_inf_nan=True)
    call: Literal["wait"]
    seconds: float


class Text(Request):
    call: Literal["print", "note", "score", "figure", "unconfined"]
    text: str
    values: dict[str, Json] = {}


class Done(Request):
    call: Literal["done"]
    result: Json = None
    memory: dict[str, Json] | None = None
    error: str = Field(default="", max_length=100)
    text: str = Field(default="", max_length=2000)


AnyRequest = Bare | WithGoal | Wait | Text | Done
REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(Annotated[AnyRequest, Field(discriminator="call")])
