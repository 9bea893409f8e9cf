"""The one way to compile a kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Without "nnan" and "ninf", so that kernels still see NaN and infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
}
_SIMD_STAMP = crc32(Path(__file__).with_name("simd.py").read_bytes())


def jit(function: F) -> F:
    """Compile `function` on its first call, and keep the machine code on disk if possible.

    A kernel may call only `core.simd` and the helpers of its own file: Numba notices changes
    to that file alone, and the stamp in the cache's file name covers `core.simd`.
    """
    function.__qualname__ += f"_{_SIMD_STAMP:08x}"
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the package nor the user's cache folder is writable.
        return cast(F, numba.njit(**_OPTIONS)(function))


def helper(function: F) -> F:
    """Compile a function that only kernels call, and that creates no array.

    It is inlined, and needs no Python wrapper and no atomic reference counting.
    """
    options = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False, **_OPTIONS}
    return cast(F, numba.njit(**options)(function))
