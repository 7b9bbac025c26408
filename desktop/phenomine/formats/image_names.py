"""What the names of image files say: channel, field, well and plate."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from phenomine.data.axis import natural_sort

_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_GUID = r"(?:[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12})?"
_DNA_STAINS = r"dapi|hoechst\d*|dna|h2b|draq5|nuclei|nucleus|nuc"
_STAINS = (
    rf"{_DNA_STAINS}|[a-z]?[gyrc]fp|fitc|tritc|cy\d|m?cherry|txred|alexa\d+|actin|tubulin|phalloidin|mito|er|rna|agp|"
    r"bf|brightfield|phase|dic|red|green|blue"
)
# The first pattern that sorts the files into complete fields is used. The whole match is cut from the field's name.
_CHANNEL_PATTERNS = (
    r"(?i)(?<![a-z])(?P<channel>(?:channel|ch)[ _]?\d{1,2})(?!\d)",
    rf"(?<![A-Za-z])(?P<channel>w\d){_GUID}[^_./]*",
    rf"(?i){_START}(?P<channel>{_STAINS}){_END}",
    rf"(?:(?<=f\d\d)|{_START})(?P<channel>[cd]\d){_END}",
    r"(?:^|(?<=/))(?P<channel>C\d)(?=-)",
    r"(?<=Z\d\d)(?P<channel>C\d\d)$",
    r"(?<=[_ .-])(?P<channel>[A-Za-z])$",
)
_MOST_CHANNELS = 8
_WELL = re.compile(rf"{_START}(?P<row>[A-P])-?(?P<column>[0-2]\d)(?=f\d\d|[^A-Za-z0-9]|$)", re.I)
_NUMBERED_WELL = re.compile(rf"{_START}r(?P<row>[01]\d)c(?P<column>[0-2]\d)(?!\d)")


@dataclass(frozen=True)
class NamedFields:
    channels: tuple[str, ...]  # ("",) if the names tell of none
    files: dict[str, dict[str, str]]  # by field name, then channel


def sort_into_fields(files: Sequence[str], *, recognise: bool = True) -> NamedFields:
    """Group relative file names into fields. Files whose names fit no channel become fields with the channel ""."""
    stems = {file: re.sub(r"(?i)(\.ome)?\.\w+$", "", file) for file in natural_sort(files)}
    shared = Counter(stems.values())
    stems = {file: stem if shared[stem] == 1 else file for file, stem in stems.items()}
    for pattern in _CHANNEL_PATTERNS if recognise else ():
        if found := _by_pattern(stems, re.compile(pattern)):
            return found
    return NamedFields(("",), {stem: {"": file} for file, stem in stems.items()})


def _by_pattern(stems: dict[str, str], pattern: re.Pattern[str]) -> NamedFields | None:
    fields: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    for file, stem in stems.items():
        field, channel = stem, ""
        if matches := list(pattern.finditer(stem)):
            match = matches[-1]
            channel = spellings.setdefault(match["channel"].casefold(), match["channel"])
            before, after = stem[: match.start()], stem[match.end() :]
            field = (before + (after.lstrip("_-. /") if before[-1:] in "_-. /" else after)).strip("_-. /") or "field"
        if channel in fields.setdefault(field, {}):
            return None
        fields[field][channel] = file
    channels = tuple(natural_sort(list(spellings.values())))
    # "_a", "_b", "_c" count replicates.
    if not 0 < len(channels) <= _MOST_CHANNELS or "abcdefgh".startswith("".join(channels).lower()):
        return None
    complete = sum(len(channels) for files in fields.values() if files.keys() == set(channels))
    enough = len(stems) if len(channels) == 1 else len(stems) / 2
    return (
        NamedFields(channels, {name: fields[name] for name in natural_sort(list(fields))})
        if complete >= enough
        else None
    )


def dna_channel(channels: Sequence[str]) -> str | None:
    """The only channel, or the only one whose name says that it shows nuclei."""
    named = [channel for channel in channels if re.fullmatch(rf"{_DNA_STAINS}|d|blue", channel, re.I)]
    candidates = channels if len(channels) == 1 else named
    return candidates[0] if len(candidates) == 1 else None


def plate_and_well(field: str) -> tuple[str, str] | None:
    """The plate ("" if unnamed) and the well, as in "A01", that a field's name gives."""
    path = PurePosixPath(field)
    if match := _NUMBERED_WELL.search(path.name):
        row = chr(ord("A") + int(match["row"]) - 1)
    elif match := _WELL.search(path.name):
        row = match["row"].upper()
    else:
        return None
    if not (row.isalpha() and 1 <= int(match["column"]) <= 24):
        return None
    prefix = path.name[: match.start()].strip("_-. ")
    return "/".join(filter(None, [*path.parent.parts, prefix])), row + match["column"]


def plates_and_wells(fields: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """For every field, or None unless all of them name a well."""
    found = [place for field in fields if (place := plate_and_well(field))]
    if len(found) < len(fields):
        return None
    plates, wells = (list(column) for column in zip(*found, strict=True))
    # What stands before the well is no plate if it differs for every field: it is a running number.
    if len(set(plates)) == len(fields) > 1 and len(set(wells)) > 1:
        plates = ["/".join(PurePosixPath(field).parent.parts) for field in fields]
    return plates, wells


def standard_well(text: str) -> str | None:
    """ "A01" for "A1", "a01" or "A-01"."""
    match = re.fullmatch(r"([A-Za-z])[ _-]?0*(\d{1,2})", text.strip())
    return f"{match[1].upper()}{int(match[2]):02}" if match else None
