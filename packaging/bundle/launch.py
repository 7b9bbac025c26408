"""The bundle's program. It is `sys.executable` there, so it also stands in for Python when a worker is started."""

import os
import runpy
import sys
from itertools import takewhile

_TRACKERS = ("from multiprocessing.resource_tracker import main", "from loky.backend.resource_tracker import main")


def main(arguments: list[str]) -> int:
    # The bootloader has put the bundle's libraries first, and the desktop's programs must not inherit that.
    # This process keeps them, since the loader reads the variable once, and a worker's bootloader sets it anew.
    _restore_library_path()
    options = list(takewhile(lambda word: word.startswith("-") and not word.startswith("--"), arguments))
    rest = arguments[len(options) :]
    if options[-1:] == ["-m"] and rest:
        sys.argv = rest
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif options[-1:] == ["-c"] and rest and rest[0].startswith(_TRACKERS):
        exec(rest[0], {})
    elif arguments[:1] == ["--multiprocessing-fork"]:  # loky's workers on Windows
        from loky.backend.popen_loky_win32 import main as work

        work(int(arguments[1]), os.getppid())
    else:
        from phenomine.cli import main as command

        return command(arguments)
    return 0


def _restore_library_path() -> None:
    if sys.platform.startswith("linux"):
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = before
        os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
