"""What Windows does differently, imitated here. Windows itself is not run."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from burnline.errors import StoreBusyError
from burnline.store.database import Store
from burnline.store.schema import prepare
from ingest.edits.notes import add_note
from ingest.push.folder import PushFolder
from tests.support.events import call, session


def is_open_here(path):
    return any(each.resolve() == path for each in Path("/proc/self/fd").iterdir())


@pytest.fixture
def no_replacing_open_files(monkeypatch):
    replace = Path.replace

    def refusing(self, target):
        if is_open_here(target):
            raise PermissionError(errno.EACCES, "Zugriff verweigert")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refusing)


def test_a_title_that_the_console_cannot_encode_is_escaped(store, burnline_process):
    store.load_records([session(title="한국어 résumé"), *call(1, 10)])
    narrow = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    assert "\\ud55c\\uad6d\\uc5b4 résumé" in burnline_process("list", encoding="cp1252", **narrow).stdout
    assert "한국어 résumé" in burnline_process("sql", "SELECT title FROM traces", "--format", "csv", **narrow).stdout


@pytest.mark.parametrize(
    ("holder", "named"),
    [("\n\nFile is already open in\nC:\\python.exe (PID 97)", "python.exe .PID 97"), ("", "another")],
)
def test_a_busy_store_is_recognised_in_any_language(tmp_path, monkeypatch, holder, named):
    class Refused:
        def execute(self, _):
            raise duckdb.IOException(f'IO Error: Cannot open file "x": Der Prozess kann nicht zugreifen.{holder}')

    (path := tmp_path / "store.duckdb").touch()
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(StoreBusyError, match=named), Store(path, patience_seconds=0).hold(Refused()):
        pass


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="lists the open files through /proc")
def test_forgetting_replaces_the_file_once_it_is_closed(store, burnline, no_replacing_open_files):
    store.load_records([session(title="Secret plan"), *call(1, 10)])
    store.load_records([session(id="sesn_02"), *call(1, 10)])
    assert burnline("forget", "sesn_01", "--yes").returncode == 0
    assert (b"Secret plan" in store.path.read_bytes(), store.value("SELECT trace_id FROM traces")) == (False, "sesn_02")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="lists the open files through /proc")
def test_a_write_between_closing_and_replacing_is_kept(store, monkeypatch, no_replacing_open_files):
    store.load_records([session(), *call(1, 10)])
    add_note(store.store, "sesn_01", None, "before")
    stamp, edit = Store.stamp, "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2]).close()"
    due = ["UPDATE _notes SET text = 'meanwhile'"]

    def after_another_programs_write(self):
        if due and not is_open_here(self.path):
            subprocess.run([sys.executable, "-c", edit, self.path, due.pop()], check=True)
        return stamp(self)

    monkeypatch.setattr(Store, "stamp", after_another_programs_write)
    store.store.compact()
    assert store.value("SELECT text FROM notes") == "meanwhile"


def test_a_store_and_a_secret_are_made_without_hard_links(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EPERM, "Unzulässige Funktion")

    monkeypatch.setattr(Path, "hardlink_to", unsupported)
    prepare(own := Store(tmp_path / "store.duckdb"))
    (tmp_path / "push").mkdir()
    assert PushFolder(own).secret == PushFolder(own).secret != b""
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["push", "secret", "store.duckdb"]
