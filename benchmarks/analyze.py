"""How long `forca analyze` takes, and how much memory, on long recordings.

The bag is a real wipe with every topic, played over and over, plus two frames a second from each
camera, as on the graph. Its wrench is then analysed as an outside topic, and as a CSV log.

    python benchmarks/analyze.py [MINUTES ...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.channel import Channel, Sink
from forca_agent.recording.storage.built_in import BuiltInStorage
from forca_skills import topics, wire
from forca_skills.topics import Topic

FORCA = [sys.executable, "-m", "forca_cli.main"]
FRAME_NS = 500_000_000
Message = tuple[Topic, int, bytes]


def one_wipe(scratch: Path) -> list[Message]:
    command = [*FORCA, "exec", "--task", "wipe", "--fast", "--json", "--out", str(scratch)]
    bag = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["bag"]
    messages: list[Message] = []

    def subscribe(channel: Channel) -> Sink:
        topic = Topic("", channel.type, "stream", channel.topic)
        return lambda ns, data: messages.append((topic, ns, data))

    read_messages(Path(bag), subscribe)
    return messages


def write_long_bag(folder: Path, wipe: list[Message], minutes: float) -> None:
    ticks = [ns for topic, ns, _ in wipe if topic.recorded == topics.WRENCH.recorded]
    period = ticks[-1] - ticks[0] + 2_000_000
    repeats = -(-round(minutes * 60e9) // period)
    frame = next(data for topic, _, data in wipe if topic.recorded == topics.JPEG.recorded)
    storage, due = BuiltInStorage(folder), ticks[0]
    for repeat in range(repeats):
        for topic, first_ns, data in wipe:
            ns = first_ns + repeat * period
            if topic.recorded == topics.EVENTS.recorded:
                event = wire.read_event(data)
                if (event.kind == "begin" and repeat) or (
                    event.kind == "end" and repeat < repeats - 1
                ):
                    continue
                data = wire.event(event._replace(time=ns * 1e-9))
            elif topic.recorded == topics.WRENCH.recorded:
                data = wire.WRENCH.pack(ns, *wire.WRENCH.unpack(data)[1])
            storage.write(topic, ns, data)
            if ns >= due:
                due += FRAME_NS
                for camera in topics.CAMERAS.values():
                    storage.write(camera.jpeg, ns, frame)
                storage.flush()
    storage.close(ticks[0], ticks[0] + repeats * period)


def measure(label: str, path: Path, out: Path, *options: str) -> None:
    command = [*FORCA, "analyze", str(path), "--json", "--out", str(out), *options]
    # A child's peak memory starts at its parent's, so a small process goes in between.
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "u = resource.getrusage(resource.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    )
    began = time.monotonic()
    output = subprocess.check_output([sys.executable, "-c", probe, *command], text=True)
    wall, (line, usage) = time.monotonic() - began, output.splitlines()
    row, (cpu, kilobytes) = json.loads(line), map(float, usage.split())
    size = sum(map(os.path.getsize, path.iterdir() if path.is_dir() else [path]))
    print(
        f"| {label} | {row['duration'] / 60:.1f} | {size / 1e6:.0f} | {cpu:.1f} | {wall:.1f} "
        f"| {kilobytes * 1024 / 1e6:.0f} | {os.path.getsize(row['report']) / 1e6:.1f} |",
        flush=True,
    )


def main(lengths: list[float]) -> None:
    print("| input | minutes | MB | CPU s | wall s | peak MB | report MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wipe = one_wipe(scratch)
        for minutes in lengths:
            write_long_bag(bag := scratch / f"bag-{minutes:g}", wipe, minutes)
            measure("our bag", bag, scratch)
        bag, table = scratch / f"bag-{lengths[0]:g}", scratch / "log.csv"
        measure("as an outside bag", bag, scratch, "--topic", topics.WRENCH.recorded)
        measure("our bag, with --csv", bag, scratch, "--csv", str(table))
        measure("that CSV", table, scratch)


if __name__ == "__main__":
    main([float(minutes) for minutes in sys.argv[1:]] or [10, 100])
