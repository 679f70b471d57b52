"""Checks, made before any long computation, that an output path is writable and safe to replace."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def check_writable(path: Path) -> None:
    """Raise ValueError unless the nearest existing parent of `path` is a writable directory."""
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK | os.X_OK):
        raise ValueError(
            f"Cannot write {path}: {directory} is not a writable directory. Choose another path."
        )


def check_output_file(path: Path, input_paths: Iterable[Path | None], *, force: bool) -> None:
    """Check that writing a file loses no data.

    path (Path): The output file.
    input_paths (Iterable[Path | None]): The command's inputs. None is standard input.
    force (bool): Whether an existing file that is not an input may be replaced.
    RAISES (ValueError): If `path` is not writable, is an input, or exists and `force` is false.
    """
    check_writable(path)
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Pass the path of a file to write.")
    if any(_is_same_file(path, input_path) for input_path in input_paths):
        raise ValueError(f"{path} is the input, which is never overwritten. Choose another path.")
    if not force:
        raise ValueError(f"{path} exists. Choose another path, or pass --force to replace it.")


def _is_same_file(path: Path, input_path: Path | None) -> bool:
    # A missing input, or a standard input without a file descriptor, cannot be `path`.
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.stat(input_path or sys.stdin.fileno()))
    return False
