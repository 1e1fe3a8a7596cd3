"""Reads a rosbag2 SQLite file, and leaves no side files next to it."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from forca_agent.recording.channel import Channel, Subscribe

MAGIC = b"SQLite format 3\0"


def read_sqlite(path: Path, subscribe: Subscribe) -> set[str]:
    """Returns what is wrong with the file."""
    try:
        with _opened(path) as database:
            # Without this, SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            sinks = {number: subscribe(channel) for number, channel in _channels(database)}
            wanted = {number: sink for number, sink in sinks.items() if sink}
            slots = ",".join("?" * len(wanted))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({slots})"
            for number, ns, data in database.execute(query, list(wanted)):
                wanted[number](ns, data)
    except (KeyError, IndexError):
        return {"does not have rosbag2's tables"}
    except sqlite3.DatabaseError as error:
        return {f"cannot be read to its end ({error})"}
    return set()


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A killed recorder leaves a journal, which SQLite can only apply by writing: so to a copy."""
    journals = [path.with_name(path.name + end) for end in ("-wal", "-journal")]
    with contextlib.ExitStack() as stack:
        address = f"{path.absolute().as_uri()}?immutable=1"
        if left := [file for file in journals if file.exists() and file.stat().st_size]:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, *left):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
        yield stack.enter_context(contextlib.closing(sqlite3.connect(address, uri=True)))


def _channels(database: sqlite3.Connection) -> Iterator[tuple[int, Channel]]:
    """rosbag2 has added tables and columns over the years."""
    rows = database.cursor()
    rows.row_factory = sqlite3.Row
    definitions = {}
    if rows.execute("PRAGMA table_info(message_definitions)").fetchall():
        definitions = {
            row["topic_type"]: (row["encoded_message_definition"], row["encoding"])
            for row in rows.execute("SELECT * FROM message_definitions")
        }
    for row in map(dict, rows.execute("SELECT * FROM topics")):
        yield (
            row["id"],
            Channel(
                row["name"],
                row["type"],
                row["serialization_format"],
                row.get("offered_qos_profiles", ""),
                row.get("type_description_hash", ""),
                *definitions.get(row["type"], ()),
            ),
        )
