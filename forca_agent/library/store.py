"""The kept programs, one JSON file each, beside the shipped ones."""

import ast
import difflib
import itertools
import os
import re
import tempfile
from pathlib import Path

from pydantic import ValidationError

from forca_agent.jobs import Author, Json
from forca_agent.library import PROGRAMS
from forca_core.config import Strict
from forca_core.errors import BadInput, explain


class Entry(Strict):
    """`conditions` are as the agent saw and measured them: it never learns the twin's own."""

    format: int = 1
    name: str
    task: str
    author: Author
    source: str
    modules: dict[str, str] = {}
    """The entries that it imports, as they were, so that it outlives them."""
    instruction: str = ""
    notes: str = ""
    conditions: str = ""
    memory: dict[str, Json] = {}
    bags: list[Path] = []

    @property
    def shipped(self) -> bool:
        return self.author == "library"

    def routines(self) -> list[str]:
        """The signature and first line of help of each function that another program can import."""
        functions = [n for n in ast.parse(self.source).body if isinstance(n, ast.FunctionDef)]
        return [
            f"{node.name}({ast.unparse(node.args)})  {ast.get_docstring(node) or ''}".splitlines()[
                0
            ].strip()
            for node in functions
            if node.name != "run" and not node.name.startswith("_")
        ]

    def describe(self) -> str:
        fields = {
            "instruction": self.instruction,
            "notes": self.notes,
            "worked under": self.conditions,
            "routines": "".join(f"\n    {routine}" for routine in self.routines()),
        }
        lines = [f"  {label}: {text}" for label, text in fields.items() if text]
        return "\n".join([f"{self.name} (task {self.task}, by the {self.author})", *lines])


def default_folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(os.environ.get("FORCA_LIBRARY") or data / "forca" / "library").absolute()


class Library:
    """With `hidden`, it seems empty, though it still takes new entries."""

    def __init__(self, folder: Path, *, hidden: bool = False) -> None:
        self._folder, self._hidden = folder, hidden
        self.unreadable: list[str] = []

    def entries(self) -> dict[str, Entry]:
        if self._hidden:
            return {}
        found, self.unreadable = [_shipped(file) for file in sorted(PROGRAMS.glob("*.py"))], []
        for file in sorted(self._folder.glob("*.json")):
            try:
                found.append(
                    Entry.model_validate_json(file.read_bytes()).model_copy(
                        update={"name": file.stem}
                    )
                )
            except ValidationError as error:
                self.unreadable.append(
                    f"{file} cannot be read, and is left as it is: {explain(error)}"
                )
        return {entry.name: entry for entry in found}

    def get(self, name: str) -> Entry:
        entries = self.entries()
        if (key := name.strip().lower()) not in entries:
            close = difflib.get_close_matches(key, entries, n=5, cutoff=0.3)
            raise BadInput(
                f"The library has no {name!r}." + (f" Near it: {', '.join(close)}." * bool(close))
            )
        return entries[key]

    def search(self, query: str, most: int = 5) -> list[Entry]:
        """By shared words, the rarer the weightier; kept entries before shipped ones on a tie."""
        entries = list(self.entries().values())
        texts = [_words(entry.describe()) for entry in entries]
        weights = {
            word: 1 / sum(word in text for text in texts)
            for word in _words(query)
            if any(word in t for t in texts)
        }
        scores = [sum(weight for word, weight in weights.items() if word in text) for text in texts]
        ranked = sorted(
            zip(scores, entries, strict=True), key=lambda pair: (-pair[0], pair[1].shipped)
        )
        return [entry for score, entry in ranked[:most] if score]

    def modules_for(self, source: str) -> dict[str, str]:
        """The sources behind a program's `from library.NAME import ...` lines."""
        names = re.findall(r"\blibrary\.(\w+)", source)
        entries, modules = self.entries() if names else {}, dict[str, str]()
        for name in names:
            if name in entries:
                modules |= entries[name].modules | {name: entries[name].source}
        return modules

    def keep(self, entry: Entry) -> str:
        """Under the first free name: nothing is ever replaced."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self._folder, encoding="utf-8") as draft:
            draft.write(entry.model_dump_json(indent=1))
            draft.flush()
            for number in itertools.count(1):
                try:
                    os.link(draft.name, self._folder / f"{entry.name}_{number}.json")
                except FileExistsError:
                    continue
                break
        return f"{entry.name}_{number}"

    def remove(self, name: str) -> Path:
        """Returns where the entry now lies, out of the library's sight."""
        if (entry := self.get(name)).shipped:
            raise BadInput(f"{entry.name} ships with forca. `--from-scratch` hides it from a run.")
        (removed := self._folder / "removed").mkdir(exist_ok=True)
        handle, place = tempfile.mkstemp(".json", f"{entry.name}-", removed)
        os.close(handle)
        return (self._folder / f"{entry.name}.json").replace(place)


def _shipped(file: Path) -> Entry:
    source = file.read_text(encoding="utf-8")
    notes = ast.get_docstring(ast.parse(source)) or ""
    return Entry(
        name=file.stem,
        task=file.stem.removesuffix("_no_force"),
        author="library",
        source=source,
        notes=notes,
    )


def _words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower())}
