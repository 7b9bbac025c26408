"""Matching many texts at once."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from phenomine_algorithms.arrays import Bools


def among(texts: pd.Index | pd.Series, wanted: Collection[str]) -> Bools:
    """As `isin`, which makes a Python object of each wanted text, and holds the GIL meanwhile."""
    wanted = wanted if isinstance(wanted, pd.Index | pd.Series) else list(wanted)
    ours, theirs = (pa.array(pd.array(each, dtype="str", copy=False)) for each in (texts, wanted))
    return np.array(pyarrow.compute.is_in(ours, theirs, skip_nulls=True), dtype=bool)
