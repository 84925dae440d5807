"""The `coreset` command in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from support.tools import free_port
from support.wait import until

CORESET = str(Path(sys.executable).with_name("coreset"))


class Server:
    """`coreset serve ARGS` on a free port. As a context manager it waits until HTTP answers."""

    def __init__(self, args, command="serve", env=None, program=(CORESET,)):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (open until close())
        self.process = subprocess.Popen(
            [*program, command, *map(str, args), "--port", str(self.port)],
            stdout=self._log,
            stderr=self._log,
            env={**os.environ, **(env or {})},
        )

    def __enter__(self):
        try:
            self.wait(lambda: self._status_code("/healthz"), timeout=240)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def get(self, path, **params):
        """Return the JSON of a successful GET."""
        response = self.client.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def wait(self, condition, timeout=90.0):
        """Like `until`, but a timeout shows the server's log."""
        return until(condition, timeout, explain=self.log)

    def wait_ready(self):
        self.wait(lambda: self._status_code("/readyz") == 200, timeout=240)
        return self

    def wait_count(self, stream, count):
        """Return the stream's status once it has counted at least `count` points."""
        self.wait(lambda: self.get(f"/v1/streams/{stream}")["count"] >= count)
        return self.get(f"/v1/streams/{stream}")

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def stop(self):
        """Send SIGTERM and return the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self.client.close()
        self._log.close()

    def _status_code(self, path):
        assert self.process.poll() is None, self.log()
        try:
            return self.client.get(path).status_code
        except httpx.TransportError:
            return None
