"""Matching many texts at once."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from phenomine_algorithms.arrays import Bools, Ints


def among(texts: pd.Index | pd.Series, wanted: Collection[str]) -> Bools:
    """As `isin`, which makes a Python object of each wanted text, and holds the GIL meanwhile."""
    return places(texts, wanted) >= 0


def places(texts: pd.Index | pd.Series, wanted: Collection[str]) -> Ints:
    """Where each text first stands among the wanted, or -1."""
    wanted = wanted if isinstance(wanted, pd.Index | pd.Series) else list(wanted)
    ours, theirs = (pa.array(pd.array(each, dtype="str", copy=False)) for each in (texts, wanted))
    return np.array(pyarrow.compute.index_in(ours, theirs, skip_nulls=True).fill_null(-1), dtype=int)
