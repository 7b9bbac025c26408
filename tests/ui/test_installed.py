"""The installed `phenomine` command in a real window, worked by real key events."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import phenomine
from samples import two_groups, write_study
from virtual_screen import virtual_screen

pytestmark = pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")


def test_it_opens_a_file_is_killed_and_recovers_the_work(tmp_path):
    phenomine.read_matrix(write_study(tmp_path, two_groups()[0])[0]).save_session(saved := tmp_path / "work.phenomine")
    with virtual_screen() as environment:

        def xdotool(*arguments):
            return subprocess.run(
                ["xdotool", *arguments], env=environment, capture_output=True, text=True, timeout=60
            ).stdout

        def focus(title):
            deadline = time.monotonic() + 60
            while not (found := xdotool("search", "--onlyvisible", "--name", title).split()):
                assert time.monotonic() < deadline, f"no window is called {title}"
                time.sleep(0.1)
            xdotool("windowfocus", "--sync", found[-1], "sleep", "0.5")

        @contextmanager
        def started(*arguments):
            command = [Path(sys.executable).with_name("phenomine"), *arguments]
            with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
                try:
                    yield process
                finally:
                    process.kill()
                assert "Traceback" not in process.stderr.read()

        with started(saved):
            focus("^work .* Phenomine$")
            xdotool("key", "--delay", "200", "ctrl+k", "p", "c", "a", "Return", "Return")
            focus("^work [^ ]+ [^ ]+ Phenomine$")  # with the mark for unsaved work
        assert "pca" not in phenomine.open_session(saved)

        with started() as process:
            focus("^Unsaved work")
            xdotool("key", "Return")
            focus("^work [^ ]+ [^ ]+ Phenomine$")
            xdotool("key", "--delay", "200", "ctrl+s", "ctrl+q")
            assert process.wait(60) == 0
    assert "pca" in phenomine.open_session(saved)
