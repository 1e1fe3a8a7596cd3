"""What the model can do."""

from pydantic import BaseModel, Field

from forca_agent.assignment import Cited, Feedback
from forca_agent.model.conversation import Tool

MAX_SOURCE = 30_000


class RunProgram(BaseModel):
    """Check and rehearse a program and, if it passes, reset the scene and roll it out."""

    source: str = Field(
        max_length=MAX_SOURCE, description="The whole program, which defines run(robot)."
    )
    diagnosis: str = Field(
        default="", description="What the last evidence showed, and what you changed for it."
    )


class Rehearse(BaseModel):
    """Run a program on the real picture with nothing moving, at no cost. You get what it prints.

    Use it to try perception code. Contact is only guessed, so it says nothing about success.
    It resets the scene.
    """

    source: str = Field(max_length=MAX_SOURCE)


class Diagnose(BaseModel):
    """Run a separate program from the state that the last rollout left, to find out what happened.

    It has the same API, tighter limits and 60 s, and costs no rollout; a rollout may have three.
    A View (`look_at`, then `robot.view`) returns a picture; a Probe tests an explanation by touch.
    It earns no credit: do not use it to do or to mend the task.
    """

    question: str = Field(
        max_length=2000,
        description="What you do not know yet, and which observation would settle it either way.",
    )
    source: str = Field(
        max_length=MAX_SOURCE, description="The whole program, which defines run(robot)."
    )


class Tune(BaseModel):
    """Let the tuner roll the last program out with other values of its tunables. Each try is a rollout."""

    rollouts: int = Field(ge=1, le=20, description="The most to spend.")
    target: float | None = Field(default=None, description="Stop once robot.score reaches this.")


class Analyze(BaseModel):
    """Run your own Python on recorded rollouts, at no cost; you get what it prints and plots.

    It has np, plt, `rollouts` (by number) and `r` (the last one listed). A rollout has arrays at
    500 Hz: time, position, quaternion, velocity, width (of the fingers) and, with force sensing,
    force and torque; `events`, as [time, kind, text, line]; and `image(time)`, the nearest RGB frame
    (see `image_times`).
    """

    code: str = Field(max_length=MAX_SOURCE)
    rollouts: list[int] = Field(default=[], max_length=6, description="Default: the latest.")


class Search(BaseModel):
    """Search the library of programs and routines that have worked before."""

    query: str


class Read(BaseModel):
    """Read a library entry's notes and source, or an earlier rollout's program and evidence."""

    name: str = Field(
        description="The name of an entry, or a rollout's number.", coerce_numbers_to_str=True
    )


class Finish(BaseModel):
    """End the run. A program that has worked only once is first rolled out again, for you to judge."""

    success: bool = Field(
        description="True only if the last rollout's evidence shows the task done."
    )
    summary: str = Field(description="The measurements that show it, or why you give up.")
    evidence: list[Cited] = Field(
        default=[],
        max_length=20,
        description="For a success: one entry for each part of the instruction.",
    )
    notes: str = Field(
        default="",
        description="For the library: what mattered, and the conditions in which it worked.",
    )


Request = RunProgram | Rehearse | Diagnose | Tune | Analyze | Search | Read | Finish
ARGUMENTS: dict[str, type[Request]] = {
    "run_program": RunProgram,
    "rehearse": Rehearse,
    "diagnose": Diagnose,
    "tune": Tune,
    "analyze": Analyze,
    "search": Search,
    "read": Read,
    "finish": Finish,
}

WITHHELD = {"console": ("diagnose", "analyze"), "trace": ("diagnose",), "active": ()}


def as_tool(name: str, arguments: type[BaseModel]) -> Tool:
    schema = arguments.model_json_schema()
    for titled in (schema, *schema["properties"].values()):
        del titled["title"]
    return Tool(name, schema.pop("description"), schema)


def tools_for(feedback: Feedback) -> list[Tool]:
    return [
        as_tool(name, kind) for name, kind in ARGUMENTS.items() if name not in WITHHELD[feedback]
    ]
