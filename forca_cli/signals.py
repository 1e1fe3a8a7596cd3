"""Ctrl-C as a request for an orderly end."""

import _thread
import signal
import threading


def set_on_signals(event: threading.Event) -> threading.Event:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # From another thread: the handler may have interrupted this one inside the event's lock.
        signal.signal(number, lambda *_: _thread.start_new_thread(event.set, ()))
    return event
