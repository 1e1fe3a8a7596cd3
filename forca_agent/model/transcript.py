"""A conversation that survives a kill, and whose requests stay within a bound."""

import dataclasses
import hashlib
import io
import json
from pathlib import Path

from PIL import Image

from forca_agent.model.conversation import Message, ToolCall, media_type
from forca_agent.run_folder import write_whole

MAX_TOKENS = 50_000
"""With the tools' definitions and the estimate's error, a request stays under 60,000."""
KEPT_TOKENS = 18_000
OPENING = 2
"""The system prompt and the task."""
FOLDED = "Earlier turns, in short. `read` gives any rollout's program and evidence again.\n"


def tokens(message: Message) -> int:
    """On the high side: code and numbers take a token for every three bytes or so."""
    text = message.text + "".join(call.arguments for call in message.calls)
    sizes = [Image.open(io.BytesIO(image)).size for image in message.images]
    return (
        int(len(text.encode()) / 2.7 + sum(100 + width * height / 750 for width, height in sizes))
        + 10
    )


class Transcript:
    def __init__(self, folder: Path) -> None:
        self._file, self._pictures = folder / "transcript.jsonl", folder / "pictures"
        self.messages: list[Message] = []
        self._sizes: list[int] = []
        self._folded_to = OPENING
        if self._file.exists():
            # A kill may have cut the last line.
            whole, _, _ = self._file.read_bytes().rpartition(b"\n")
            with self._file.open("r+b") as file:
                file.truncate(len(whole) + bool(whole))
            for line in whole.splitlines():
                for fields in json.loads(line):
                    fields["images"] = [
                        (self._pictures / name).read_bytes() for name in fields["images"]
                    ]
                    fields["calls"] = [ToolCall(*call) for call in fields["calls"]]
                    self._append(Message(**fields))

    def add(self, *messages: Message) -> None:
        """Together, or not at all."""
        entries = [
            dataclasses.asdict(m) | {"images": list(map(self._store, m.images))} for m in messages
        ]
        with self._file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entries) + "\n")
        for message in messages:
            self._append(message)

    def request(self) -> list[Message]:
        """Between two foldings, each request begins with the one before, so the server's cache holds."""
        digests = [m.digest for m in self.messages[OPENING : self._folded_to] if m.digest]
        folded = (
            [Message("user", FOLDED + "\n".join(digests[-30:]))]
            if self._folded_to > OPENING
            else []
        )
        return [*self.messages[:OPENING], *folded, *self.messages[self._folded_to :]]

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self._sizes.append(tokens(message))
        if (
            sum(map(tokens, self.request()[: OPENING + 1])) + sum(self._sizes[self._folded_to :])
            > MAX_TOKENS
        ):
            turns = [
                i
                for i in range(self._folded_to, len(self.messages))
                if self.messages[i].role == "assistant"
            ]
            fitting = (i for i in turns if sum(self._sizes[i:]) <= KEPT_TOKENS)
            self._folded_to = next(fitting, max(turns, default=self._folded_to))

    def _store(self, image: bytes) -> str:
        suffix = ".png" if media_type(image) == "image/png" else ".jpg"
        name = hashlib.sha256(image).hexdigest()[:16] + suffix
        self._pictures.mkdir(exist_ok=True)
        write_whole(self._pictures / name, image)  # An earlier turn may show the same picture.
        return name
