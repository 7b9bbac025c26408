"""Independent pieces of work, side by side on the cores."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from phenomine_algorithms.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_THREAD = 0.002  # seconds; shorter pieces only queue for the GIL
_libraries = cache(ThreadpoolController)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small products, whose threads would spend longer waiting for one another than working."""
    return _libraries().limit(limits=1, user_api="blas")


def side_by_side(
    work: Callable[[T, Progress], R], items: Sequence[T], most_threads: int, progress: Progress, noun: str = ""
) -> list[R]:
    """`work` of each item, in order. Each has one BLAS thread, so the answers do not depend on the machine's cores."""
    quiet, threads = progress.unheard(), min(most_threads, cores())
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(work, item, quiet) for item in items[:threads]]
        try:
            started = time.perf_counter()
            futures[0].result()
            if threads > 1 and time.perf_counter() - started > _WORTH_A_THREAD:
                futures += [pool.submit(work, item, quiet) for item in items[threads:]]
            return [
                futures[place].result() if place < len(futures) else work(items[place], quiet)
                for place in progress.each(range(len(items)), noun)
            ]
        finally:
            pool.shutdown(cancel_futures=True)
