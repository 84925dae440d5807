"""How kernels are compiled and cached."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
_FLAGS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}

# numba stamps a cache entry with the kernel's own file, and so misses edits to its callees.
_STAMP = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. It releases the GIL."""
    compiled: Any = numba.jit(**_FLAGS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled.enable_caching()
        index = compiled._cache._cache_file
        index._source_stamp = (_STAMP, zlib.crc32(Path(function.__code__.co_filename).read_bytes()))
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A compiled function that only kernels call, which is quicker to compile."""
    return numba.extending.register_jitable(**_FLAGS)(function)


def inline(function: Function) -> Function:
    """A helper whose body takes the place of each call, so that lanes stay in registers."""
    return numba.extending.register_jitable(**_FLAGS, forceinline=True)(function)


def cpu_features() -> str:
    """What numba compiles for, such as "+avx2,-avx512f". The cache is kept by these too."""
    core: Any = numba.core
    chosen = core.config.CPU_FEATURES
    return str(core.codegen.get_host_cpu_features() if chosen is None else chosen)


def is_cached(compiled: Any) -> bool:
    """Whether the cache holds this kernel for the present source, or it is loaded."""
    stored = compiled.stats.cache_path and compiled._cache._cache_file._load_index()
    return bool(compiled.signatures or stored)
