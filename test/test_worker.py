import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from forca_agent.worker import Worker
from forca_core.errors import Halt, Rejected, cancelled

REFUSE = partial(exec, "from forca_core.errors import Rejected; raise Rejected('no such thing')")


@pytest.fixture(scope="module")
def call():
    worker = Worker()
    yield lambda work, seconds=120, meanwhile=lambda: None: worker.call(
        "The planner", work, seconds, meanwhile
    )
    worker.close()


def test_the_process_outlives_a_rollouts_thread_and_a_refusal_and_prints_nothing(call, capfd):
    with ThreadPoolExecutor(1) as rollout:
        process = rollout.submit(call, os.getpid).result()
    with pytest.raises(Rejected, match="no such thing"):
        call(REFUSE)
    call(partial(print, "chatter", flush=True))
    assert call(os.getpid) == process != os.getpid()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("work", "seconds", "reason"),
    [
        (partial(exec, "import os; os.write(2, b'no plugin'); os.kill(os.getpid(), 9)"), 120, r"crashed \(Killed\).*no plugin"),
        (partial(__import__, "absent"), 120, "failed: ModuleNotFoundError: .*absent"),
        (partial(time.sleep, 999), 0.1, "gave no answer within 0.1 s"),
    ],
    ids=["crash", "error", "hang"],
)  # fmt: skip
def test_trouble_is_a_named_fault_and_the_next_call_starts_afresh(call, work, seconds, reason):
    process = call(os.getpid)
    with pytest.raises(Halt, match=f"The planner {reason}") as halt:
        call(work, seconds)
    assert halt.value.status == "fault"
    assert call(os.getpid) != process
    assert not psutil.pid_exists(process)


def test_a_cancel_ends_the_wait_even_for_a_process_that_no_longer_reads(call):
    def cancel():
        raise cancelled()

    os.kill(call(os.getpid), signal.SIGSTOP)
    with pytest.raises(Halt) as halt:
        call(partial(len, bytes(10_000_000)), meanwhile=cancel)
    assert halt.value.status == "stopped"
    assert call(partial(len, "new")) == 3
