"""Install a wheel made from the sdist, and the last commit by its git URL, and run both examples from each."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

EXAMPLES = """
import sys
from pathlib import Path

import phenomine

assert Path(phenomine.__file__).is_relative_to(sys.prefix), phenomine.__file__
patients = phenomine.example("leukaemia").filter_genes(top=500).classify(target="lineage")
cells = phenomine.example("fly").segment().measure()
assert len(patients.data.observations) == 128 and len(cells.data.observations) > 1500
patients.export_recipe("leukaemia.toml")
cells.export_recipe("fly.toml")
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")

        def run(*command: object) -> None:
            subprocess.run([str(word) for word in command], cwd=folder, check=True)

        def pip(*arguments: object) -> None:
            run(programs / "python", "-m", "pip", "--quiet", *arguments)

        run(sys.executable, "-m", "venv", "env")
        pip("install", "hatchling")
        subprocess.run(
            [programs / "python", "-m", "hatchling", "build", "-t", "sdist", "-d", folder], cwd=ROOT, check=True
        )
        pip("wheel", "--no-deps", *folder.glob("*.tar.gz"))
        check_contents(*folder.glob("*.whl"))
        for number, source in enumerate([*folder.glob("*.whl"), f"git+{ROOT.as_uri()}"]):
            pip("install", "--constraint", ROOT / "packaging" / "constraints.txt", source)
            run(programs / "python", "-c", EXAMPLES)
            for example in ("leukaemia", "fly"):
                run(programs / "phenomine", "run", f"{example}.toml", "--out", f"{example}-{number}", "--figures")
                if not any(folder.glob(f"{example}-{number}/*/*.png")):
                    sys.exit(f"The {example} example drew no figure.")
            pip("uninstall", "--yes", "phenomine")
            print(f"Both examples ran from {source}")


def check_contents(wheel: Path) -> None:
    """It holds the three packages as git has them, or would add them, and nothing else."""
    command = [
        "git",
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
        "algorithms",
        "desktop",
        "resources",
    ]
    listed = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").split("\0")
    wanted = {name.partition("/")[2] for name in listed if (ROOT / name).is_file()}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    if held != wanted:
        sys.exit(f"The wheel lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}.")


if __name__ == "__main__":
    main()
