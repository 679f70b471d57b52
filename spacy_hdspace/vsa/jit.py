"""Numba compilation with the options and the disk cache that all kernels share."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, override

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps


class _ChecksummedEntries(CompileResultCacheImpl):
    """Adds a CRC-32 to each cache entry, because corrupt machine code would crash the process."""

    @override
    def reduce(self, compile_result: object) -> tuple[int, bytes]:
        payload = dumps(super().reduce(compile_result))
        return zlib.crc32(payload), payload

    @override
    def rebuild(self, target_context: object, entry: tuple[int, bytes]) -> object:
        checksum, payload = entry
        if zlib.crc32(payload) != checksum:
            raise ValueError("The checksum of the cache entry does not match.")
        return super().rebuild(target_context, pickle.loads(payload))


class _FaultTolerantCache(FunctionCache):
    """A Numba cache in which an unreadable, corrupt or unwritable file only costs a compilation.

    Both methods catch Exception, because unpickling a corrupt file can raise any type.
    """

    _impl_class = _ChecksummedEntries

    @override
    def load_overload(self, signature: object, target_context: object) -> object:
        try:
            return super().load_overload(signature, target_context)
        except Exception:
            self._clear_index()
            return None

    @override
    def save_overload(self, signature: object, compile_result: object) -> None:
        try:
            super().save_overload(signature, compile_result)
        except Exception:
            # Numba writes the index first, so it may now refer to an outdated data file.
            self._clear_index()

    def _clear_index(self) -> None:
        with suppress(OSError):
            self.flush()


class _LinkOnlyLibrary(JITCodeLibrary):
    """The code of a subroutine, which is optimized only as part of the kernels that call it.

    Numba would otherwise optimize it and generate machine code once per level of nesting.
    """

    @property
    @override
    def codegen(self) -> object:
        # There is no machine code whose environment pointer could be set.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen

    @override
    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @override
    def _optimize_final_module(self) -> None:
        pass

    @override
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SubroutineCompiler(Compiler):
    @override
    def compile_extra(self, function: Callable[..., Any]) -> object:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_OPTIONS = frozendict(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
_SUBROUTINE_OPTIONS = _OPTIONS | frozendict(
    _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, pipeline_class=_SubroutineCompiler
)


def compile_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, release the GIL, and cache the machine code on disk."""
    return _compile_cached(function, _nrt=True)


def compile_buffer_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `compile_kernel`, for a function that creates no array and returns none.

    Without reference counting, it compiles sooner and passes arrays to subroutines at no cost.
    """
    return _compile_cached(function, _nrt=False)


def compile_subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, and that creates no array and returns none.

    It has no Python entry point and no machine code of its own; a call from Python would crash.
    """
    return numba.njit(**_SUBROUTINE_OPTIONS)(function)


def compile_inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `compile_subroutine`, for a function that inner loops call."""
    return numba.njit(forceinline=True, **_SUBROUTINE_OPTIONS)(function)


def _compile_cached(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    kernel = numba.njit(no_cfunc_wrapper=True, **options, **_OPTIONS)(function)
    # Numba raises RuntimeError if no cache directory is writable, as in a read-only install.
    with suppress(RuntimeError, OSError):
        kernel._cache = _FaultTolerantCache(function)
    return kernel
