"""Refusing a step or a file that would not fit, before the system kills the program for it."""

from contextlib import suppress
from pathlib import Path

from phenomine_algorithms.errors import InputError

_TRIFLE = 2**26  # bytes that are not worth asking about
_USUAL_ADVICE = "Filter the genes or select fewer samples first (for many images, use Process a screen)"
_CGROUP = Path("/sys/fs/cgroup")


def free_bytes() -> int:
    """What the system could give without swapping, or what a container's or a cluster job's limit leaves."""
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # there is no limit
        own = _CGROUP / Path("/proc/self/cgroup").read_text().strip().rpartition(":/")[2]
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):
                used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))["anon"]
                free = min(free, int((group / "memory.max").read_text()) - int(used))
    return int(free)


def check_memory(needed: int, advice: str = _USUAL_ADVICE) -> None:
    if needed > _TRIFLE and needed > (free := free_bytes()):
        raise InputError(
            f"This needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}, "
            "delete steps that you no longer need, or close other programs."
        )
