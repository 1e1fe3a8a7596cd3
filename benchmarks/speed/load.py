"""What the graph costs while it presses and records, and how soon it answers a wrench."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from benchmarks.speed.bench import Bench, Row, heading
from benchmarks.speed.endpoints import Client
from forca_agent.jobs import Outcome
from forca_cli.graph.declaration import STAND_INS
from forca_skills import topics

SECONDS = 9.0
RATES = (100, 500)


def rows(bench: Bench) -> Iterator[Row]:
    yield heading(f"{SECONDS:g} s of pressing on the graph", *(f"servo at {r} Hz" for r in RATES))
    with bench.host("surface") as host, ThreadPoolExecutor() as pool:
        client = Client(host.node)

        def press(rate: int, *chores: Any) -> tuple[Outcome, list[Any]]:
            """Each chore starts with the servo loop, and is told of its end."""
            over, jobs = threading.Event(), []

            def progress(_: str, text: str) -> None:
                if "servo" in text:
                    jobs.extend(pool.submit(chore, over) for chore in chores)

            try:
                outcome = bench.roll_out(host, "pressing", progress, rate=rate, seconds=SECONDS)
            finally:
                over.set()
            return outcome, [job.result() for job in jobs]

        quiet = [press(rate, lambda _: _cores(host, client)) for rate in RATES]
        shares = [done[0] for _, done in quiet]
        yield Row(
            "cores, without the twin's nodes", *(f"{sum(s.values()):.2f}" for s in shares), "0.7"
        )
        yield Row("by node", *(", ".join(f"{n} {v:.2f}" for n, v in s.items()) for s in shares))
        yield Row("wrench to command: p50, p99", *(_latency(o) for o, _ in quiet), "p99 3 ms")
        bag = quiet[0][0].bag
        assert bag
        chores = (lambda over: _look(client, over), lambda over: _report(bench, bag, over))
        busy = [press(rate, *chores) for rate in RATES]
    cells = [f"{_latency(o)}; {looks} looks, {reports} reports" for o, (looks, reports) in busy]
    yield Row("the same, beside looks and `analyze`", *cells, "p99 5 ms")


def _cores(host: Any, client: Client) -> dict[str, float]:
    """CPU time for each of the robot's seconds. The runner's share includes its sandbox."""
    processes = {
        name: [node := psutil.Process(child.pid), *node.children()]
        for name, child in host.supervisor.children.items()
        if name not in [node.name for node in STAND_INS]
    }

    def used() -> dict[str, float]:
        return {n: sum(sum(p.cpu_times()[:2]) for p in group) for n, group in processes.items()}

    def sleep_until(due: float) -> float:
        while (now := client.state().time) < due:
            time.sleep(due - now)
        return float(now)

    began, before = sleep_until(client.state().time + 1), used()
    seconds = sleep_until(began + SECONDS - 2) - began
    return {name: (now - before[name]) / seconds for name, now in used().items()}


def _look(client: Client, over: threading.Event) -> int:
    looks = 0
    while not over.is_set():
        state = client.state()
        client.reply(topics.OBSERVE, after=state.time, joints=state.joints)
        looks += 1
    return looks


def _report(bench: Bench, bag: Path, over: threading.Event) -> int:
    """As a user's command does, at the control loop's own priority."""
    reports = 0
    while not over.is_set():
        bench.forca("analyze", bag, "--report", bench.new_place())
        reports += 1
    return reports


def _latency(outcome: Outcome) -> str:
    timing = outcome.timing
    missed = f"{timing.ticks - timing.served} of {timing.ticks} ticks missed"
    return f"{timing.latency_p50 * 1e3:.2f}, {timing.latency_p99 * 1e3:.2f} ms; {missed}"
