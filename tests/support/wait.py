"""Waiting on a condition rather than for a time."""

import time


def until(condition, timeout=90.0, explain=None, interval=0.05):
    """Return the condition's first true value. On a timeout, `explain()` joins the error."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout} s\n{explain() if explain else ''}")
        time.sleep(interval)
    return value
