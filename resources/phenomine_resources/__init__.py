"""Files that ship with Phenomine. `examples/CREDITS.md` says who made the example data."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
EXAMPLES = {name: FOLDER / "examples" / name / "open.toml" for name in ("leukaemia", "fly")}
