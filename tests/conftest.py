import os

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """Keep working copies, settings, and any desktop entry, out of the real user's folder."""
    monkeypatch.setenv("PHENOMINE_DATA_DIR", str(tmp_path / "user-data"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    return tmp_path / "user-data"


@pytest.fixture(scope="session")
def leukaemia():
    """The example's values, patients x genes, as pandas reads them."""
    import pandas as pd

    from samples import LEUKAEMIA

    return pd.read_csv(LEUKAEMIA / "all.tsv.gz", sep="\t", index_col=0).T
