"""The protocol runs on a thread of its own, and hands each call in turn to the main one."""

import base64
import itertools
import json
import queue
import threading
from concurrent.futures import Future
from typing import Any, NamedTuple

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from forca_agent.model.conversation import media_type
from forca_agent.results import Result
from forca_cli.assistant.workshop import Workshop
from forca_core.errors import Rejected

POLL_SECONDS = 0.02
POLLS_PER_PROGRESS = 50


class Call(NamedTuple):
    name: str
    arguments: str
    cancel: threading.Event
    reply: Future[Result]


def serve(workshop: Workshop, over: threading.Event) -> None:
    """Until the client leaves, or `over` is set. Either cancels the call under way."""
    calls: queue.SimpleQueue[Call] = queue.SimpleQueue()

    def speak() -> None:
        try:
            anyio.run(_speak, _server(workshop, calls, over))
        finally:
            over.set()

    threading.Thread(target=speak, daemon=True).start()
    while not over.is_set():
        try:
            call = calls.get(timeout=0.1)
        except queue.Empty:
            continue
        if call.reply.set_running_or_notify_cancel():
            try:
                call.reply.set_result(workshop.call(call.name, call.arguments, call.cancel))
            except Exception as error:
                call.reply.set_exception(error)


async def _speak(server: Server[Any]) -> None:
    # The SDK points descriptors 0 and 1 elsewhere meanwhile, so a stray print cannot tear a message.
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def _server(
    workshop: Workshop, calls: queue.SimpleQueue[Call], over: threading.Event
) -> Server[Any]:
    tools = [
        types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)
        for tool in workshop.tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if request.name not in (names := [tool.name for tool in tools]):
            return _error(f"There is no tool {request.name!r:.60}. Use one of: {', '.join(names)}.")
        call = Call(request.name, json.dumps(request.arguments or {}), threading.Event(), Future())
        calls.put(call)
        try:
            for poll in itertools.count(1):
                await anyio.sleep(POLL_SECONDS)
                if call.reply.done():
                    break
                if over.is_set():
                    call.cancel.set()
                # Clients give up on a silent call, and a person may read for minutes.
                if poll % POLLS_PER_PROGRESS == 0:
                    phase = workshop.phase if call.reply.running() else "waiting for its turn"
                    await context.session.report_progress(poll / POLLS_PER_PROGRESS, None, phase)
        finally:
            if not call.reply.done():
                call.reply.cancel()
                call.cancel.set()
        try:
            return _content(call.reply.result())
        except Rejected as refusal:
            return _error(str(refusal))

    return Server(
        "forca",
        instructions=workshop.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _content(result: Result) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=result.text)]
    for caption, image in result.images.items():
        content += [
            types.TextContent(text=f"Picture: {caption}."),
            types.ImageContent(data=base64.b64encode(image).decode(), mime_type=media_type(image)),
        ]
    return types.CallToolResult(content=content)


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
