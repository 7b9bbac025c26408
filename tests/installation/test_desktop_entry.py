import shutil
import subprocess
import sys
import time

import pytest

from phenomine.cli import main
from phenomine.installation import desktop_entry
from samples import ROOT

pytestmark = pytest.mark.skipif(not desktop_entry.is_possible(), reason="only Linux has desktop entries")


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


@pytest.fixture(autouse=True)
def share(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "share"


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """A program with an awkward path, which notes its arguments."""
    (program := tmp_path / 'my "$5" apps\\é' / "phenomine").parent.mkdir()
    program.write_text(f'#!/bin/sh\ncd "{tmp_path}"; printf "%s|" "$@" > partly; mv partly arguments\n')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setattr(sys, "frozen", True, raising=False)


def said(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def test_removing_takes_away_what_adding_wrote(share):
    assert main(["--add-to-menu"]) == 0
    assert {path.suffix for path in share.rglob("phenomine.*")} == {".desktop", ".xml", ".svg"}
    assert " -P -m phenomine %F\n" in (share / "applications" / "phenomine.desktop").read_text()
    assert main(["--remove-from-menu"]) == 0
    assert not [*share.rglob("*phenomine*")]


@needs("desktop-file-validate")
def test_the_entry_is_valid(share, bundle):
    desktop_entry.add()
    assert said("desktop-file-validate", share / "applications" / "phenomine.desktop") == ""


@needs("gio", "update-mime-database", "update-desktop-database")
def test_the_desktop_knows_a_session_by_its_name_or_content_and_opens_it(tmp_path, bundle):
    saved = tmp_path / "my work.phenomine"
    shutil.copy(min((ROOT / "tests" / "saved_sessions").rglob("*.phenomine")), saved)
    desktop_entry.add()
    for path in (saved, shutil.copy(saved, tmp_path / "renamed")):
        assert desktop_entry.MIME_TYPE in said("gio", "info", "--attributes=standard::content-type", path)
    said("gio", "open", saved)
    deadline = time.monotonic() + 60
    while not (tmp_path / "arguments").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (tmp_path / "arguments").read_text() == f"{saved}|"


def test_other_systems_are_told(monkeypatch, capsys):
    monkeypatch.setattr(desktop_entry, "is_possible", lambda: False)
    assert main(["--add-to-menu"]) == 1 and "Only on Linux" in capsys.readouterr().err
