"""A conversation, in terms that suit either of OpenAI's APIs."""

import base64
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: list[bytes] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    answers: str = ""
    """The id of the call that a tool message answers."""
    native: list[dict[str, Any]] = field(default_factory=list)
    """The items of a Responses answer, which go back as they came, reasoning included."""
    cut_off: bool = False
    tokens: int = 0
    digest: str = ""
    """What remains of it once the conversation is folded."""
    rollouts: int = 0
    """How many the run had when this answer came."""


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


def media_type(image: bytes) -> str:
    return "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"


def data_url(image: bytes) -> str:
    return f"data:{media_type(image)};base64,{base64.b64encode(image).decode()}"
