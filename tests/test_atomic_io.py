"""Atomic replacement under failures, concurrent writers and restricted permissions."""

import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spacy_hdspace import atomic_io
from spacy_hdspace.atomic_io import (
    lock_path,
    open_atomic_writer,
    replace_directory,
    write_bytes_atomically,
)

UUID = "0123456789abcdef" * 2
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def two_renames(monkeypatch):
    """Use the directory swap of macOS and Windows."""
    monkeypatch.setattr(atomic_io, "_exchange_paths", lambda first, second: False)


@pytest.fixture(params=["exchange", "two_renames"])
def either_swap(request):
    if request.param == "two_renames":
        request.getfixturevalue("two_renames")


def write_directory(path, text):
    with replace_directory(path) as staging_directory:
        (staging_directory / "nested").mkdir()
        (staging_directory / "nested" / "file").write_text(text)


def read_directory(path):
    return (path / "nested" / "file").read_text()


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_failed_file_write_keeps_previous_content(tmp_path):
    path = tmp_path / "file"
    write_bytes_atomically(path, b"old")
    with pytest.raises(KeyboardInterrupt), open_atomic_writer(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["file"]


@requires_posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_file_keeps_permissions_and_gets_new_modification_time(tmp_path, mode):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    os.utime(path, (0, 0))
    path.chmod(mode)
    with open_atomic_writer(path) as file:
        assert get_mode(Path(file.name)) == 0o600
    assert get_mode(path) == mode
    assert path.stat().st_mtime > 0


@requires_posix
def test_directory_and_entries_keep_permissions(tmp_path, either_swap):
    path = tmp_path / "model"
    write_directory(path, "old")
    modes = {path / "nested" / "file": 0o600, path / "nested": 0o550, path: 0o750}
    for entry, mode in modes.items():
        entry.chmod(mode)
    write_directory(path, "new")
    assert read_directory(path) == "new"
    assert {entry: get_mode(entry) for entry in modes} == modes
    assert os.listdir(tmp_path) == ["model"]
    with replace_directory(path) as staging_directory:
        assert get_mode(staging_directory) == 0o700


@requires_posix
def test_new_paths_get_default_permissions(tmp_path):
    (tmp_path / "expected_directory").mkdir()
    (tmp_path / "expected_file").touch()
    write_directory(tmp_path / "directory", "new")
    write_bytes_atomically(tmp_path / "file", b"new")
    assert get_mode(tmp_path / "directory") == get_mode(tmp_path / "expected_directory")
    assert get_mode(tmp_path / "file") == get_mode(tmp_path / "expected_file")


@requires_posix
def test_symbolic_link_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_bytes_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "target").read_bytes() == b"new"


@requires_posix
def test_named_pipe_is_written_directly(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write_bytes_atomically(path, b"new")
    assert os.read(descriptor, 10) == b"new"
    os.close(descriptor)


@pytest.mark.parametrize("failing_suffix", ["", ".partial"], ids=["first", "second"])
def test_failed_rename_is_rolled_back(tmp_path, two_renames, monkeypatch, failing_suffix):
    path = tmp_path / "model"
    write_directory(path, "old")
    rename = Path.rename

    def rename_or_fail(source, target):
        if source.suffix == failing_suffix:
            raise PermissionError("The directory is in use.")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(PermissionError):
        write_directory(path, "new")
    assert read_directory(path) == "old"
    assert os.listdir(tmp_path) == ["model"]


def test_backup_of_killed_swap_is_restored(tmp_path):
    write_directory(tmp_path / f".model.{UUID}.previous", "old")
    with pytest.raises(KeyboardInterrupt), replace_directory(tmp_path / "model"):
        raise KeyboardInterrupt
    assert read_directory(tmp_path / "model") == "old"
    assert os.listdir(tmp_path) == ["model"]


def test_only_stale_files_of_the_same_destination_are_removed(tmp_path):
    retained_names = {"a[1]", ".a[1].backup", f".a1.{UUID}.partial", f".a[1].b.{UUID}.partial"}
    for name in {*retained_names, f".a[1].{UUID}.partial", f".a[1].{UUID}.previous"}:
        (tmp_path / name).touch()
    write_bytes_atomically(tmp_path / "a[1]", b"new")
    assert set(os.listdir(tmp_path)) == retained_names


def test_concurrent_writer_waits_and_leaves_the_staging_directory(tmp_path, either_swap):
    path = tmp_path / "model"
    second_writer = threading.Thread(target=write_directory, args=(path, "second"))
    with replace_directory(path) as staging_directory:
        second_writer.start()
        second_writer.join(timeout=0.2)
        assert second_writer.is_alive()
        assert staging_directory.exists()
    second_writer.join()
    assert read_directory(path) == "second"
    assert os.listdir(tmp_path) == ["model"]


def test_lock_is_reentrant_and_prevents_lost_updates(tmp_path):
    path = tmp_path / "counter"
    path.write_text("0")

    def increment_counter(_):
        with lock_path(path):
            for _ in range(2):
                write_bytes_atomically(path, b"%d" % (int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(increment_counter, range(20)))
    assert path.read_text() == "40"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can set an owner")
def test_replacement_keeps_owner_and_group(tmp_path):
    path = tmp_path / "model"
    write_directory(path, "old")
    entries = [path, path / "nested" / "file"]
    for entry in entries:
        os.chown(entry, 1234, 5678)
    write_directory(path, "new")
    assert [(entry.stat().st_uid, entry.stat().st_gid) for entry in entries] == [(1234, 5678)] * 2
