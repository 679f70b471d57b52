"""Wall-clock and memory measurement."""

import gc
import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

# Prepares the input and the model, which is not timed, and returns the call to time.
type Setup = Callable[[], Callable[[], object]]


def time_call(function: Callable[[], object]) -> float:
    """Return the seconds that one call of `function` takes."""
    gc.collect()
    # A full collection traverses every imported library and would hit systems at random.
    gc.freeze()
    try:
        start = time.perf_counter()
        function()
        return time.perf_counter() - start
    finally:
        gc.unfreeze()


def time_best_call(
    function: Callable[[], object], *, max_repeats: int = 5, timeout: float = 3.0
) -> float:
    """Return the minimum seconds of `function`. No repeat starts after `timeout` seconds."""
    return time_interleaved({"": lambda: function}, max_rounds=max_repeats, timeout=timeout)[""]


def time_interleaved(
    setups: Mapping[str, Setup], *, max_rounds: int = 5, timeout: float = float("inf")
) -> dict[str, float]:
    """Return each system's minimum seconds over rounds in which the systems alternate.

    Alternating exposes all systems to the same machine load. No round but the first starts after
    `timeout` seconds.
    """
    deadline = time.perf_counter() + timeout
    best_seconds = dict.fromkeys(setups, float("inf"))
    for _ in range(max_rounds):
        for name, setup in setups.items():
            best_seconds[name] = min(best_seconds[name], time_call(setup()))
        if time.perf_counter() > deadline:
            break
    return best_seconds


def run_in_subprocess[T](function: Callable[..., T], *arguments: object) -> T:
    """Call a module-level function in a new interpreter and return its result."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def read_memory_megabytes(field: str = "VmHWM") -> float:
    """Read the peak (`VmHWM`) or current (`VmRSS`) resident size of this process on Linux.

    `getrusage` is not used, because a child process inherits its parent's peak there.
    """
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def round_values(values: Mapping[str, float]) -> dict[str, float]:
    """Round to four significant digits."""
    return {name: float(f"{value:.4g}") for name, value in values.items()}
