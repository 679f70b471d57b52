"""The entry point: run a command and convert its exceptions to a message and an exit code."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from .arguments import parse_arguments
from .console import print_status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one `hdspace` command.

    argv (Sequence[str] | None): The arguments after the program name. Defaults to `sys.argv`.
    RETURNS (int): The exit code: 0 on success, 1 on an error, 130 on an interrupt and 141 if
        standard output was closed.
    RAISES (SystemExit): After `--help`, or with code 2 if the arguments are invalid.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = parse_arguments(argv)
    try:
        # Imported by name, so that a process loads the dependencies of one command only.
        command = importlib.import_module(f".commands.{args.command}", __package__)
        if argv is None:
            # No caller shares this process, so the collector can skip the imported modules.
            gc.freeze()
        command.run_command(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The interpreter flushes standard output again on exit, which would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, KeyError, OSError, ImportError, MemoryError) as error:
        if args.traceback:
            raise
        print_status(f"Error: {_format_error(error)}")
        return 1
    return 0


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer or shorter rows."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error.args[0] if isinstance(error, KeyError) and error.args else error).strip()
