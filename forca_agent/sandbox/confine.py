"""Has the kernel lock the calling process in, for good."""

import errno
import os
import resource
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import pyseccomp
from landlock import FSAccess, Ruleset

MEMORY = 2 * 1024**3

# Computing, reading the files that Landlock allows, and using descriptors that are already open.
SYSCALLS = """
    read readv pread64 write writev recvfrom sendto lseek close getdents64
    fstat newfstatat stat lstat statx getcwd
    mmap munmap mremap mprotect madvise brk futex
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres gettimeofday time clock_nanosleep nanosleep pselect6
    getrandom getpid gettid sched_yield sched_getaffinity exit exit_group
""".split()  # noqa: SIM905


def confine(packages: Iterable[Path]) -> None:
    """From here on: no files but `packages` and the standard library, no sockets, no processes."""
    for limit, most in (
        (resource.RLIMIT_AS, MEMORY),
        (resource.RLIMIT_NOFILE, 32),
        (resource.RLIMIT_FSIZE, 0),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (most, most))

    calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    for name in SYSCALLS:
        calls.add_rule(pyseccomp.ALLOW, name)

    # Before Linux 6.2, Landlock would let an open for reading still truncate a file.
    for name, argument in (("open", 1), ("openat", 2)):
        changing = os.O_ACCMODE | os.O_TRUNC | os.O_CREAT
        calls.add_rule(
            pyseccomp.ALLOW, name, pyseccomp.Arg(argument, pyseccomp.MASKED_EQ, changing, 0)
        )

    files = Ruleset()
    stdlib = Path(sysconfig.get_path("stdlib"))
    # Entry by entry, because other people's packages may be installed inside the stdlib's folder.
    own = [entry for entry in stdlib.iterdir() if not entry.name.endswith("-packages")]
    for path in (*own, *packages):
        if path.exists():
            files.allow(path, rules=FSAccess.READ_FILE)
    for folder in (stdlib, *packages):
        if folder.is_dir():
            files.allow(folder, rules=FSAccess.READ_DIR)
    files.apply()
    calls.load()
