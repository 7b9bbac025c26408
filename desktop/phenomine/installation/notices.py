"""The licences of what Phenomine is made of, and the credits for its data."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from phenomine_resources import FOLDER

BUNDLED = FOLDER / "notices.json"  # written by the bundle's build, which also carries Python and system libraries
USER_EXTRAS = ("bioio", "cluster", "h5ad")

_LICENCE_FILE = re.compile(r"(?i)(^|/)licen[cs]es/|licen[cs]e[^/]*$|(copying|notices?)([._-][^/]*)?$")
_CODE = (".py", ".pyc", ".pyi", ".so", ".pyd", ".json")
# Texts that these wheels leave out.
_QT = ("Qt.txt", "LGPL-3.0.txt", "GPL-3.0.txt")
_LEFT_OUT = {"pyside6-essentials": _QT, "shiboken6": _QT, "qtawesome": ("QtAwesome.txt",)}


@dataclass(frozen=True)
class Notice:
    name: str
    version: str
    licence: str
    text: str


def data_credits() -> str:
    """As Markdown."""
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(FOLDER.glob("**/CREDITS.md")))


def notices() -> list[Notice]:
    """Phenomine's own, then the libraries', then the examples'."""
    if BUNDLED.exists():
        software = [Notice(**each) for each in json.loads(BUNDLED.read_text(encoding="utf-8"))]
    else:
        software = [notice_of(each) for each in distributions(USER_EXTRAS)]
    return software + [
        Notice(f"The {file.parent.name} example", "", "", file.read_text(encoding="utf-8"))
        for file in sorted(FOLDER.glob("examples/*/LICENSE"))
    ]


def distributions(extras: Iterable[str]) -> list[Distribution]:
    """Phenomine, and by name whatever is installed of all that it needs with these extras."""
    found: dict[str, Distribution] = {}
    waiting, seen = [("phenomine", extra) for extra in ("", *extras)], set[tuple[str, str]]()
    while waiting:
        name, extra = wanted = waiting.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        with suppress(PackageNotFoundError):
            found[name] = distribution(name)
            for needed in map(Requirement, found[name].requires or ()):
                if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                    waiting += [(canonicalize_name(needed.name), each) for each in ("", *needed.extras)]
    return [found[name] for name in sorted(found, key=lambda name: (name != "phenomine", name))]


def notice_of(package: Distribution) -> Notice:
    files = [file for file in package.files or () if _LICENCE_FILE.search(str(file)) and file.suffix not in _CODE]
    files.sort(key=lambda file: (not file.parts[0].endswith(".dist-info"), len(file.parts)))  # its own comes first
    paths = {str(file): Path(file.locate()) for file in files}
    paths |= {name: FOLDER / "licences" / name for name in _LEFT_OUT.get(canonicalize_name(package.name), ())}
    texts = dict[str, str]()
    for name, path in paths.items():
        with suppress(OSError):  # repackagers remove some
            texts.setdefault(path.read_text(encoding="utf-8", errors="replace").strip(), name)
    licence = _licence(package)
    text = "\n\n\n".join(f"== {name.rpartition('.dist-info/')[2]} ==\n\n{text}" for text, name in texts.items())
    return Notice(package.name, package.version, licence, text or f"{licence}. The package has no licence file.")


def _licence(package: Distribution) -> str:
    about = package.metadata.json
    classes = [each.rpartition(" :: ")[2] for each in about.get("classifier", ()) if each.startswith("License ::")]
    return str(about.get("license_expression") or ", ".join(classes) or about.get("license", "")).partition("\n")[0]
