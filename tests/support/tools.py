"""Outside programs and ports."""

import os
import shutil
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def need(program):
    """Return the program's path. Without it the test skips, or fails where CI=true."""
    if path := shutil.which(program):
        return path
    reason = f"`{program}` is not on PATH"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
