"""Atomic replacement of files and directories.

New content is written to a hidden sibling, `.NAME.UUID.partial`, and then renamed. Writers of one
path hold its lock, so any such sibling that a writer finds was left by a killed process.
"""

import ctypes
import glob
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

lazy import filelock

# Constants of Linux's renameat2.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


@contextmanager
def lock_path(path: Path) -> Iterator[None]:
    """Hold an exclusive cross-process lock on `path`, waiting for it without a timeout.

    Use it around a read-modify-write sequence. The lock is advisory and reentrant within a
    thread, and the operating system releases it when its process ends.

    path (Path): The file or directory to lock. It need not exist.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_file = path.with_name(f".{path.name}.lock")
    with filelock.FileLock(lock_file, is_singleton=True) as lock:
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                # Safe while the lock is held: a waiter that locks an unlinked file tries again.
                with suppress(OSError):
                    lock_file.unlink()


@contextmanager
def open_atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` when the block ends without an exception.

    A killed process or a full disk leaves the previous file intact.

    path (Path): The destination. An existing file's permissions are kept, and a symbolic link
        is followed. A device or named pipe is written directly.
    YIELDS (BinaryIO): The file to write to.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    # A new file gets the default permissions. A replacement is private until it has the old ones.
    mode = 0o600 if path.exists() else 0o666
    with _reserve_staging_path(path) as staging_path:
        with open(
            staging_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _copy_permissions(path, staging_path)
        staging_path.replace(path)


def write_bytes_atomically(path: Path, data: bytes) -> None:
    """Write `data` through `open_atomic_writer`."""
    with open_atomic_writer(path) as file:
        file.write(data)


@contextmanager
def replace_directory(path: Path) -> Iterator[Path]:
    """Create a directory that replaces `path` when the block ends without an exception.

    The lock on `path` is held throughout the block.

    path (Path): The destination. It and each entry in it keep their permissions.
    YIELDS (Path): The empty directory to fill.
    """
    path = path.resolve()
    with _reserve_staging_path(path) as staging_path:
        # No mode argument: on Windows, 0o700 sets an owner-only ACL that survives the rename.
        staging_path.mkdir()
        if path.exists():
            # Files are created with default permissions, so hide them until they have the old ones.
            _copy_permissions(path, staging_path)
            staging_path.chmod((staging_path.stat().st_mode & stat.S_ISGID) | stat.S_IRWXU)
        yield staging_path
        for entry in staging_path.rglob("*"):
            if entry.is_file():
                with entry.open("rb+") as file:
                    os.fsync(file.fileno())
            _copy_permissions(path / entry.relative_to(staging_path), entry)
        _copy_permissions(path, staging_path)
        _swap_directories(staging_path, path)


@contextmanager
def _reserve_staging_path(path: Path) -> Iterator[Path]:
    """Lock `path`, clean up after killed writers, and yield an unused sibling path."""
    with lock_path(path):
        pattern = f".{glob.escape(path.name)}.{'[0-9a-f]' * 32}"
        for backup_path in list(path.parent.glob(f"{pattern}.previous")):
            if path.exists():
                _remove_path(backup_path)
            else:
                # The writer was killed between the two renames, so this is the only copy.
                backup_path.rename(path)
        for stale_path in list(path.parent.glob(f"{pattern}.partial")):
            _remove_path(stale_path)
        staging_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
        try:
            yield staging_path
        finally:
            _remove_path(staging_path)


def _swap_directories(staging_path: Path, path: Path) -> None:
    if not path.exists():
        staging_path.rename(path)
    elif not _exchange_paths(staging_path, path):
        backup_path = staging_path.with_suffix(".previous")
        try:
            path.rename(backup_path)
            staging_path.rename(path)
        except BaseException:
            if not path.exists():
                backup_path.rename(path)
            raise
        # Renamed first, so that a partly deleted backup is never restored.
        backup_path.rename(staging_path)


def _exchange_paths(first: Path, second: Path) -> bool:
    """Exchange two paths in one system call. Returns False where that is not supported."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if renameat2 is None:
        return False
    return renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, POSIX ACLs and, where permitted, group and owner, if `source` exists."""
    if not source.exists() or source.is_dir() != target.is_dir():
        return
    source_status = source.stat()
    if hasattr(os, "chown"):
        # A user may be allowed to set the group but not the owner.
        with suppress(OSError):
            os.chown(target, -1, source_status.st_gid)
            os.chown(target, source_status.st_uid, -1)
    # A file system without permissions, such as FAT or an object store, may refuse these calls.
    with suppress(OSError):
        shutil.copystat(source, target)
    # copystat also copied the modification time, which readers use to detect an update.
    with suppress(OSError):
        os.utime(target)


def _remove_path(path: Path) -> None:
    """Delete a file or a directory tree, including read-only entries, as far as permitted."""
    if path.is_symlink() or not path.is_dir():
        with suppress(OSError):
            path.unlink()
        return
    with suppress(OSError):
        path.chmod(stat.S_IRWXU)
        for entry in path.iterdir():
            _remove_path(entry)
        path.rmdir()
