import os

import pytest

from poseloop import PoseloopError
from poseloop.files import write_atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(PoseloopError, match="No space"):
        write_atomic(tmp_path / "file", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]


def test_a_write_keeps_permissions_and_follows_a_link_only_if_allowed(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_atomic(link, b"through")
    assert file.read_bytes() == b"through" and file.stat().st_mode & 0o777 == 0o600
    write_atomic(link, b"instead", follow_link=False)
    assert (file.read_bytes(), link.read_bytes()) == (b"through", b"instead")


def test_a_write_never_replaces_a_pipe_or_device(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PoseloopError, match="not an ordinary file"):
        write_atomic(tmp_path / "pipe", b"data")
