"""Responses for OpenAI's own endpoint, Chat Completions for compatible servers."""

import json
import os
from collections.abc import Sequence
from typing import Any

import openai

from forca_agent.model.conversation import Message, Tool, ToolCall, data_url
from forca_core.errors import BadInput, Halt

RESPONSES_HOST = "api.openai.com"
TIMEOUT_SECONDS = 900
RETRIES = 4
REMEDIES: dict[type, str] = {
    openai.AuthenticationError: "Check OPENAI_API_KEY.",
    openai.NotFoundError: "Check --model and OPENAI_BASE_URL.",
    openai.APIConnectionError: "Check OPENAI_BASE_URL and the network.",
}


class ModelClient:
    def __init__(self, name: str) -> None:
        self._name = name
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        try:
            self._client: Any = openai.OpenAI(
                api_key=self._key or "none",
                base_url=os.environ.get("OPENAI_BASE_URL", "").strip()
                or f"https://{RESPONSES_HOST}/v1",
                timeout=TIMEOUT_SECONDS,
                max_retries=RETRIES,
            )
        except Exception as error:
            raise BadInput(f"OPENAI_BASE_URL is not a valid address: {error}") from None
        self._use_responses = self._client.base_url.host == RESPONSES_HOST

    def ask(self, history: Sequence[Message], tools: Sequence[Tool]) -> Message:
        try:
            return (self._responses if self._use_responses else self._chat)(history, tools)
        except openai.OpenAIError as error:
            problem = f"{error} {REMEDIES.get(type(error), '')}"
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            problem = f"its answer is not in OpenAI's format ({error}). Check OPENAI_BASE_URL."
        # Some servers repeat the key that they were sent.
        problem = problem.replace(self._key, "[key]") if len(self._key) > 7 else problem
        raise Halt("fault", f"The model could not be asked: {problem.strip()[:1000]}")

    def _chat(self, history: Sequence[Message], tools: Sequence[Tool]) -> Message:
        completion = self._client.chat.completions.create(
            model=self._name,
            messages=[_chat_message(message) for message in history],
            tools=[{"type": "function", "function": tool._asdict()} for tool in tools],
        )
        choice = completion.choices[0]
        answer = choice.message
        return Message(
            "assistant",
            _text(answer.content or answer.refusal),
            calls=[
                ToolCall(*map(_text, (c.id, c.function.name, c.function.arguments)))
                for c in answer.tool_calls or ()
            ],
            cut_off=choice.finish_reason in ("length", "content_filter"),
            tokens=getattr(completion.usage, "total_tokens", 0) or 0,
        )

    def _responses(self, history: Sequence[Message], tools: Sequence[Tool]) -> Message:
        response = self._client.responses.create(
            model=self._name,
            input=[item for message in history for item in _response_items(message)],
            tools=[{"type": "function", "strict": False, **tool._asdict()} for tool in tools],
            store=False,
            include=["reasoning.encrypted_content"],
        )
        parts = [
            part for item in response.output if item.type == "message" for part in item.content
        ]
        refusals = [part.refusal for part in parts if part.type == "refusal"]
        return Message(
            "assistant",
            _text(response.output_text or " ".join(refusals)),
            calls=[
                ToolCall(*map(_text, (i.call_id, i.name, i.arguments)))
                for i in response.output
                if i.type == "function_call"
            ],
            native=[item.model_dump(exclude_none=True, by_alias=True) for item in response.output],
            cut_off=response.status == "incomplete",
            tokens=getattr(response.usage, "total_tokens", 0) or 0,
        )


def _text(value: object) -> str:
    """Compatible servers send objects, lists and half characters where text belongs."""
    text = value if isinstance(value, str) else json.dumps(value, default=str) if value else ""
    return text.encode(errors="replace").decode()


def _chat_message(message: Message) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        pictures = [
            {"type": "image_url", "image_url": {"url": data_url(i)}} for i in message.images
        ]
        entry["content"] = [{"type": "text", "text": message.text}, *pictures]
    if message.calls:
        entry["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.calls
        ]
    if message.role == "tool":
        entry["tool_call_id"] = message.answers
    return entry


def _response_items(message: Message) -> list[dict[str, Any]]:
    if message.role == "assistant":
        return message.native
    if message.role == "tool":
        return [
            {"type": "function_call_output", "call_id": message.answers, "output": message.text}
        ]
    pictures = [{"type": "input_image", "image_url": data_url(image)} for image in message.images]
    return [
        {"role": message.role, "content": [{"type": "input_text", "text": message.text}, *pictures]}
    ]
