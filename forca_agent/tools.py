"""What the model can do."""

from pydantic import BaseModel, Field

from forca_agent.model.conversation import Tool


class RunProgram(BaseModel):
    """Check a program and, if it passes, reset the scene and roll it out. Returns the evidence."""

    source: str = Field(description="The whole program: Python that defines run(robot).")
    diagnosis: str = Field(
        default="", description="What the last evidence showed, and what you changed for it."
    )


class Finish(BaseModel):
    """End the run."""

    success: bool = Field(
        description="True only if the last rollout's evidence shows the task done."
    )
    summary: str = Field(description="The measurements that show it, or why you give up.")


ARGUMENTS: dict[str, type[RunProgram | Finish]] = {"run_program": RunProgram, "finish": Finish}


def _tool(name: str, arguments: type[BaseModel]) -> Tool:
    schema = arguments.model_json_schema()
    return Tool(name, schema.pop("description"), schema)


TOOLS = [_tool(name, arguments) for name, arguments in ARGUMENTS.items()]
