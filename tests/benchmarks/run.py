"""Phenomine beside its peers, in one run: `.venv/bin/python tests/benchmarks/run.py`.

It prints a Markdown table, and fails if a target is missed or an answer differs. It needs a quiet machine and Xvfb.
Arguments such as `classifiers` name the suites to run.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks import (
    classifiers,
    expression,
    heatmap,
    imaging,
    labelling,
    reading,
    screens,
    sessions,
    steps,
    suggestions,
    window,
)

SUITES = (window, heatmap, steps, reading, expression, classifiers, imaging, labelling, suggestions, sessions, screens)


def main():
    missed = 0
    print("| Work | Phenomine | Peer | Figure | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PHENOMINE_DATA_DIR"] = folder
        for suite in (suite for suite in SUITES if suite.__name__.split(".")[1] in sys.argv or not sys.argv[1:]):
            for row in suite.rows(Path(folder)):
                print(row, flush=True)
                missed += not row.met
    return missed


if __name__ == "__main__":
    sys.exit(main())
