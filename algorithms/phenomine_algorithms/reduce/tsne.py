"""t-SNE by scikit-learn. It cannot be interrupted, so long runs get a process: this module, as a program."""

import io
import re
import subprocess
import sys
import threading
from contextlib import redirect_stdout
from tempfile import TemporaryFile

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.processes import running, wait_for
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.reduce.pca import pca

_MOST_INPUTS = 50
_ITERATIONS = 1000
MOST_POINTS_HERE = 250  # they take less time than a process takes to start


def tsne(centred: Floats, perplexity: float, seed: int, progress: Progress = SILENT) -> Floats:
    """Two coordinates for each row, from its leading principal components."""
    scores = centred @ pca(centred, _MOST_INPUTS, progress.part(0, 0.05)).loadings
    scores = np.pad(scores, ((0, 0), (0, 1)))  # it needs two columns to start from
    if len(scores) <= MOST_POINTS_HERE:
        return _embed(scores, perplexity, seed, verbose=0)
    said = list[bytes]()

    def report() -> None:
        done = max(map(int, re.findall(rb"Iteration (\d+)", b"".join(said))), default=0)
        progress.report(0.1 + 0.9 * done / _ITERATIONS)

    with TemporaryFile() as given, TemporaryFile() as found:
        np.save(given, scores)
        given.seek(0)
        with running(__name__, perplexity, seed, stdin=given, stdout=found, stderr=subprocess.PIPE) as process:
            listener = threading.Thread(target=said.extend, args=(process.stderr,))
            listener.start()
            try:
                wait_for(process, report)
            finally:
                process.kill()
                listener.join()
        if process.returncode:
            raise RuntimeError(f"t-SNE failed:\n{b''.join(said[-10:]).decode(errors='replace')}")
        found.seek(0)
        return np.load(found)


def _embed(scores: Floats, perplexity: float, seed: int, verbose: int) -> Floats:
    from sklearn.manifold import TSNE

    model = TSNE(perplexity=perplexity, max_iter=_ITERATIONS, random_state=seed, verbose=verbose)
    return model.fit_transform(scores).astype(float)


def _serve(perplexity: float, seed: int) -> None:
    scores = np.load(io.BytesIO(sys.stdin.buffer.read()))
    with redirect_stdout(sys.stderr):
        places = _embed(scores, perplexity, seed, verbose=2)
    np.save(sys.stdout.buffer, places)


if __name__ == "__main__":
    _serve(float(sys.argv[1]), int(sys.argv[2]))
