"""Work that holds the GIL, cannot be interrupted or may crash, in a process of its own."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # Windows would show one


@contextmanager
def running(module: str, *arguments: object, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A module as a program, which is killed on leaving. The bundle's launcher takes the same command as Python."""
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, **{"stdin": subprocess.DEVNULL, **streams}, creationflags=_NO_CONSOLE) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process: subprocess.Popen[bytes], meanwhile: Callable[[], object]) -> None:
    """`meanwhile` is called often, and may raise to stop waiting."""
    while process.poll() is None:
        meanwhile()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
