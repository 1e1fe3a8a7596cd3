import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from forca_agent.recording.reader import read_bag

ROOT = Path(__file__).parents[1]
PACED = str(ROOT / "test" / "cells" / "paced.yaml")
FORCA = [sys.executable, "-m", "forca_cli.main"]
DATA = ROOT.parent / "shared" / "data"
DONE = {
    "success": True,
    "summary": "It moved.",
    "evidence": [{"part": "all", "source": "rollout", "finding": "It moved."}],
}
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real recordings are not here")


def forca(*arguments, cwd, env=None):
    command = [*FORCA, *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )


def rows(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def assert_still_and_unloaded(bag):
    recording = read_bag(Path(bag))
    assert np.ptp(recording.position[-15:], axis=0).max() < 0.0004
    assert np.linalg.norm(recording.force[-15:].mean(axis=0)) < 1.5


def call(name, /, **arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


class ScriptedModel(ThreadingHTTPServer):
    """Speaks both of OpenAI's APIs on loopback. An answer is a call, a text, a status or a function."""

    daemon_threads = True

    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests = list(answers), []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        answer = self.server.answers.pop(0) if self.server.answers else 400
        answer = answer() if callable(answer) else answer
        number = len(self.server.requests)
        if isinstance(answer, int):
            message = f"refused with {self.headers['Authorization']}"
            status, body = answer, {"error": {"message": message}}
        elif self.path.endswith("/responses"):
            status, body = 200, _response(answer, number)
        else:
            status, body = 200, _completion(answer, number)
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _completion(answer, number):
    message, reason = {"role": "assistant", "content": answer}, "stop"
    if isinstance(answer, dict):
        reason = (answer := dict(answer)).pop("finish_reason", "tool_calls")
        calls = [{"id": f"call{number}", "type": "function", "function": answer}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"id": "c", "choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def _response(answer, number):
    thought = {
        "type": "reasoning",
        "id": f"r{number}",
        "summary": [],
        "encrypted_content": "opaque",
    }
    tool_call = {"type": "function_call", "call_id": f"call{number}", **answer}
    usage = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
    return {"id": "r", "status": "completed", "output": [thought, tool_call], "usage": usage}
