"""The window, under Xvfb. Run as a module, this is the process that gets measured."""

import json
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise

from benchmarks.timing import ROUNDS, Row, faster, medians, timed
from virtual_screen import virtual_screen

# Each prints when it is ready. The first is the `phenomine` command, up to the first painting of its welcome page.
SHOW_WINDOW = """
import os
from phenomine.cli import main
from phenomine.ui.welcome import Welcome
Welcome.paintEvent = lambda *_: (print(flush=True), os._exit(0))
main([])
"""
IMPORT_ONLY = "import os, PySide6.QtWidgets, pyqtgraph, pandas; print(flush=True); os._exit(0)"


def rows(folder):
    import phenomine
    from benchmarks.steps import PEER, peer_linkage
    from samples import ROOT

    with virtual_screen() as environment:

        def python(*arguments):
            command = [sys.executable, *arguments]
            return subprocess.run(
                command, cwd=ROOT / "tests", env=environment, stdout=subprocess.PIPE, check=True
            ).stdout

        shown, imported = medians(*(partial(timed, partial(python, "-c", code)) for code in (SHOW_WINDOW, IMPORT_ONLY)))
        peer = f"importing Qt, pyqtgraph, pandas: {imported:.2f} s"
        yield Row(
            "Show the window",
            f"{shown:.2f} s",
            peer,
            f"{shown / imported:.1f}x as long",
            "2x at most",
            shown <= 2 * imported,
        )
        found = json.loads(python("-m", "benchmarks.window"))
    (peer,) = medians(partial(timed, partial(peer_linkage, phenomine.example("leukaemia").data.values)))
    yield faster("Cluster 12,625 genes in the window, from Run to the stored result", found["seconds"], PEER, peer, 3)
    yield Row(
        "Meanwhile, resident memory added", f"{found['added']:.0f} MB", target="under 300 MB", met=found["added"] < 300
    )
    stall = found["stalls"].pop("clustering")
    yield Row(
        "Meanwhile, until the heatmap is drawn: longest stall",
        f"{stall:.0f} ms",
        target="under 100 ms",
        met=stall < 100,
    )
    yield Row(
        "Cancel it: slowest of 10 moments",
        f"{found['cancel']:.0f} ms",
        target="under 500 ms",
        met=found["cancel"] < 500,
    )
    for work, stall in found["stalls"].items():
        yield Row(f"Longest stall while {work}", f"{stall:.0f} ms")


def measure():
    import statistics
    import threading

    import psutil
    from PySide6.QtCore import QEventLoop, Qt, QTimer
    from PySide6.QtWidgets import QApplication

    from phenomine.steps.catalogue import CATALOGUE
    from phenomine.ui.application import start
    from phenomine_resources import EXAMPLES

    window = start(QApplication([]))
    bench, beats, stalls = window.workbench, [], {}
    heart = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()

    def wait(until):
        loop = QEventLoop()
        heart.timeout.connect(check := lambda: until() and loop.quit())
        loop.exec()
        heart.timeout.disconnect(check)

    def pause(seconds):
        end = time.perf_counter() + seconds
        wait(lambda: time.perf_counter() > end)

    def watch(work, action):
        beats[:] = [time.perf_counter()]
        action()
        for _ in range(2):
            wait(lambda: not bench.busy)
            pause(0.1)
        stalls[work] = max(stalls.get(work, 0), *(1000 * (b - a) for a, b in pairwise(beats)))

    def run(use, **values):
        window.steps.new_step(CATALOGUE[use], values)
        pause(0.05)
        clicked.append(time.perf_counter())
        window.steps.panel.run_button.click()

    watch("opening the leukaemia example", partial(window.documents.open_paths, [EXAMPLES["leukaemia"]]))
    clicked, finished, process, stop = [], [], psutil.Process(), threading.Event()
    bench.ran.connect(lambda: finished.append(time.perf_counter() - clicked[-1]))
    memory = [process.memory_info().rss]

    def sample_memory():
        while not stop.wait(0.01):
            memory.append(process.memory_info().rss)

    threading.Thread(target=sample_memory).start()
    for _ in range(ROUNDS):
        watch("clustering", partial(run, "hierarchical"))
        stop.set()
    seconds, cancels = statistics.median(finished), []
    for moment in range(10):
        run("hierarchical")
        pause(seconds * moment / 11)
        cancels.append(timed(lambda: (window.status.cancel_button.click(), wait(lambda: not bench.busy))))
    watch("running PCA and kNN", lambda: (run("pca"), wait(lambda: not bench.busy), run("classify")))
    watch("opening the fly example", partial(window.documents.open_paths, [EXAMPLES["fly"]]))
    for use in ("segment", "measure"):
        watch("segmenting and measuring it", partial(run, use))
    window.close_without_asking()
    return {
        "seconds": seconds,
        "added": (max(memory) - memory[0]) / 1e6,
        "stalls": stalls,
        "cancel": 1000 * max(cancels),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
