"""Fuzzes each parser of ours for a while. Only a clean result or a proper error passes.

./forca --dev python -m benchmarks.fuzz [--seconds 60] [--seed 0] [TARGET ...]

Each target runs in a process of its own, so that a hang or a fault in native code is reported too.
"""

import argparse
import faulthandler
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import hypothesis

from benchmarks.fuzzing import files, gripper, messages
from forca_core.errors import BadInput, Halt, Rejected

TARGETS = gripper.TARGETS | messages.TARGETS | files.TARGETS
"""By name: a strategy for inputs, and a function that tries one. It may write in its working folder."""
HANG_SECONDS = 120
MOST_CPU_SECONDS = 5
MOST_MEMORY = 1024**3
ADDRESS_SPACE = 6 * 1024**3


def attempt(name: str, case: Any) -> str:
    """`accepted` or `refused`. Anything that it raises is a crash."""
    try:
        TARGETS[name][1](case)
    except (BadInput, Halt, Rejected):
        return "refused"
    return "accepted"


def _fuzz(name: str, seed: int, seconds: float, folder: str) -> None:
    """Leaves a line in `log` before and after each input."""
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    os.dup2(os.open("stderr", os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
    log = Path("log").open("w", buffering=1)  # noqa: SIM115

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(TARGETS[name][0])
    def run(case: Any) -> None:
        print(json.dumps(f"{case!a:.6000}"), file=log)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        began = time.process_time()
        try:
            verdict = attempt(name, case)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            where = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            verdict = f"{type(error).__name__} at {Path(where.filename).name}:{where.lineno}"
        swollen = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 > MOST_MEMORY
        if swollen or time.process_time() - began > MOST_CPU_SECONDS:
            verdict = "too much memory" if swollen else "too slow"
        print(json.dumps(verdict), file=log)
        if swollen or sum(os.times()[:4]) > seconds:
            os._exit(0)

    run()


def fuzz(name: str, seed: int, seconds: float) -> Counter[str]:
    """Counts the verdicts in `seconds` of processor time, and prints an input for each kind of crash."""
    verdicts: Counter[str] = Counter()
    until = os.times().children_user + seconds
    while (left := until - os.times().children_user) > 1:
        with tempfile.TemporaryDirectory() as folder:
            arguments = (name, seed + verdicts.total(), left, folder)
            process = multiprocessing.get_context("fork").Process(target=_fuzz, args=arguments)
            process.start()
            process.join()
            lines = list(map(json.loads, Path(folder, "log").read_text().splitlines()))
            if process.exitcode and not len(lines) % 2:  # The fuzzer's own fault.
                sys.exit(Path(folder, "stderr").read_text())
        lines += [f"hang or death, exit status {process.exitcode}"] * (len(lines) % 2)
        for case, verdict in zip(lines[::2], lines[1::2], strict=True):
            if verdict not in ("accepted", "refused", *verdicts):
                print(f"{name}: {verdict}: {case}", file=sys.stderr)
            verdicts[verdict] += 1
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=60, help="of processor time for each")
    parser.add_argument("--seed", type=int, default=0)
    args, crashed = parser.parse_args(), False
    if unknown := set(args.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}. Use: {', '.join(TARGETS)}")
    print("| target | inputs | accepted | refused | crashes |\n|---|---|---|---|---|", flush=True)
    for name in args.targets or TARGETS:
        verdicts = fuzz(name, args.seed, args.seconds)
        total, accepted, refused = verdicts.total(), verdicts["accepted"], verdicts["refused"]
        crashes = total - accepted - refused
        print(f"| {name} | {total} | {accepted} | {refused} | {crashes} |", flush=True)
        crashed |= crashes > 0
    return crashed


if __name__ == "__main__":
    sys.exit(main())
