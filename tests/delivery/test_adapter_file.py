"""`FileWrite` writes whole files, and only under its root."""

import errno
import hashlib
import os
import signal

import pytest

from remit.delivery import Mismatch, NotApplied
from remit.delivery.adapters import FileReceipt, FileText, FileWrite
from remit.engine import Failure, Transient
from remit.host.adapter_checks import check_adapter
from support import refused

NOTE = FileText(path="a/b/note.txt", text="héllo\r\n")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


async def test_it_makes_folders_and_reads_the_file_back(root):
    data = NOTE.text.encode()
    receipt = await check_adapter(FileWrite(root), NOTE)
    assert receipt == FileReceipt(path=NOTE.path, size=len(data), sha256=hashlib.sha256(data).hexdigest())
    assert (root / NOTE.path).read_bytes() == data
    assert files(root) == [NOTE.path]


def test_looking_makes_nothing(root):
    assert FileWrite(root).reconcile(NOTE, "k") == NotApplied()
    assert not root.exists()


def test_older_text_is_not_applied_and_is_replaced_with_its_mode_kept(root):
    adapter, new = FileWrite(root), FileText(path="x", text="new")
    adapter.execute(FileText(path="x", text="old"), "k1")
    (root / "x").chmod(0o600)
    assert adapter.reconcile(new, "k2") == NotApplied()
    assert adapter.execute(new, "k2") == adapter.reconcile(new, "k2")
    assert (root / "x").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/kept", "a/../../outside/kept", "{outside}/kept", "folder-link/kept", "folder-link/new/x"),
        *("file-link", "dangling", "file/x", "folder", "pipe", "", ".", "a/", "a\0b", ".remit-tmp-1"),
        pytest.param("x" * 300, id="long"),
    ],
)
def test_path_that_is_no_plain_file_under_the_root_is_refused(root, tmp_path, path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").write_text("kept")
    (root / "folder").mkdir(parents=True)
    (root / "file").touch()
    os.mkfifo(root / "pipe")
    for name, place in {"folder-link": "", "file-link": "kept", "dangling": "new"}.items():
        (root / name).symlink_to(outside / place)
    adapter, path = FileWrite(root), path.format(outside=outside)
    with pytest.raises(Failure, match="E_REQUEST_REFUSED"):
        adapter.execute(FileText(path=path, text="changed"), "k")
    assert adapter.reconcile(FileText(path=path, text="kept"), "k") == NotApplied()
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("kept", "kept")]


def test_folder_swapped_for_a_link_in_mid_write_leads_nowhere(root, tmp_path, monkeypatch):
    (outside := tmp_path / "outside").mkdir()
    replace = os.replace

    def swap_first(*arguments, **folders):
        (root / "a").rename(root / "moved")
        (root / "a").symlink_to(outside)
        replace(*arguments, **folders)

    monkeypatch.setattr(os, "replace", swap_first)
    FileWrite(root).execute(FileText(path="a/x", text="text"), "k")
    assert files(outside) == []


def test_hard_link_is_replaced_and_not_written_through(root, tmp_path):
    root.mkdir()
    (tmp_path / "kept").write_text("kept")
    (root / "x").hardlink_to(tmp_path / "kept")
    FileWrite(root).execute(FileText(path="x", text="new"), "k")
    assert (tmp_path / "kept").read_text() == "kept"


def test_full_disk_is_transient_and_leaves_the_old_file(root, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    FileWrite(root).execute(FileText(path="x", text="old"), "k1")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Transient, match="No space"):
        FileWrite(root).execute(FileText(path="x", text="new"), "k2")
    assert (files(root), (root / "x").read_text()) == (["x"], "old")


def test_other_text_read_back_is_a_mismatch(root, monkeypatch):
    root.mkdir()
    monkeypatch.setattr(os, "fsync", lambda file: os.pwrite(file, b"else", 0))
    with pytest.raises(Mismatch):
        FileWrite(root).execute(FileText(path="x", text="mine"), "k")
    assert files(root) == []


@pytest.mark.parametrize("old", ["old", "new"])
def test_retry_clears_what_a_kill_left(bare_project, root, old):
    adapter, request = FileWrite(root), FileText(path="x", text="new")
    adapter.execute(FileText(path="x", text=old), "earlier")
    bare_project.write(
        "app.py",
        f"""
        import os, signal
        from remit.delivery.adapters import FileText, FileWrite
        os.replace = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
        FileWrite({str(root)!r}).execute(FileText(path="x", text="new"), "k")
        """,
    )
    bare_project.type("python app.py", -signal.SIGKILL)
    assert (len(files(root)), (root / "x").read_text()) == (2, old)
    assert adapter.reconcile(request, "k") == NotApplied()
    adapter.execute(request, "k")
    assert (files(root), (root / "x").read_text()) == (["x"], "new")


@pytest.mark.parametrize("settings", [{"root": ""}, {"root": None}, {"root": __file__}, {"root": "x", "name": "a b"}])
def test_bad_settings_are_refused(settings):
    with refused("E_DEFINITION"):
        FileWrite(**settings)
