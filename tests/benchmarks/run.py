"""Phenomine beside its peers, in one run: `.venv/bin/python tests/benchmarks/run.py`.

It prints a Markdown table, and fails if a target is missed or an answer differs. It needs a quiet machine and Xvfb.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks import classifiers, expression, heatmap, labelling, steps, suggestions, window


def main():
    missed = 0
    print("| Work | Phenomine | Peer | Figure | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PHENOMINE_DATA_DIR"] = folder
        for suite in (window, heatmap, steps, expression, classifiers, labelling, suggestions):
            for row in suite.rows(Path(folder)):
                print(row, flush=True)
                missed += not row.met
    return missed


if __name__ == "__main__":
    sys.exit(main())
