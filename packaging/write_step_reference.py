"""Write docs/steps.md from the steps' declarations."""

from pathlib import Path

from phenomine.steps.reference import step_reference

(Path(__file__).resolve().parent.parent / "docs" / "steps.md").write_text(step_reference(), encoding="utf-8")
