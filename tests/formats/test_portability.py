"""What Windows does differently, as far as it can be imitated anywhere."""

import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from phenomine.formats import files
from phenomine_algorithms.errors import InputError


@pytest.mark.parametrize(
    ("path", "address"),
    [(r"\\lab\share\a b.phenomine", "file:////lab/share/a%20b.phenomine"), (r"C:\a#b.db", "file:///C%3A/a%23b.db")],
)
def test_sqlite_is_given_no_host_for_a_network_share(path, address):
    assert files.sqlite_address(PureWindowsPath(path), read_only=False) == address


def test_sqlite_opens_an_awkward_name(tmp_path):
    with closing(sqlite3.connect(files.sqlite_address(tmp_path / "é 100% #1.db", read_only=False), uri=True)) as file:
        file.execute("CREATE TABLE t (x)")
    assert [path.name for path in tmp_path.iterdir()] == ["é 100% #1.db"]


def held_open(monkeypatch, times):
    replace, refusals = Path.replace, iter(range(times))

    def refusing(self, target):
        if next(refusals, None) is not None:
            raise PermissionError(13, "in use")
        return replace(self, target)

    monkeypatch.setattr(files, "_RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setattr(Path, "replace", refusing)


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    held_open(monkeypatch, 3)
    with files.replacing(tmp_path / "a.tsv") as partial:
        partial.write_text("new")
    assert (tmp_path / "a.tsv").read_text() == "new"


def test_a_file_that_stays_open_elsewhere_is_kept_and_named(tmp_path, monkeypatch):
    (path := tmp_path / "a.tsv").write_text("old")
    held_open(monkeypatch, 4)
    with pytest.raises(InputError, match=r"a\.tsv.*open in another program"), files.replacing(path) as partial:
        partial.write_text("new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["aux", "CON.tsv", "com1", "nul .gct", "ends.", "ends "])
def test_names_that_windows_refuses(name):
    assert files.is_reserved(name) and not files.is_reserved(f"my {name}x")
