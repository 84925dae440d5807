"""Run atheris on a check, starting from valid inputs."""

import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import atheris


def fuzz(check: Callable[[bytes], None], seeds: list[bytes]) -> None:
    """Does not return. The corpus and any failing input stay in a new temporary folder."""
    folder = Path(tempfile.mkdtemp(prefix="coreset-fuzz-"))
    for index, seed in enumerate(seeds):
        check(seed)  # Compiles the kernels before libFuzzer starts its clock.
        (folder / f"seed-{index}").write_bytes(seed)
    warnings.simplefilter("error")
    defaults = [f"-artifact_prefix={folder}/", "-timeout=20"]
    atheris.Setup([sys.argv[0], str(folder), *defaults, *sys.argv[1:]], check)
    atheris.Fuzz()
