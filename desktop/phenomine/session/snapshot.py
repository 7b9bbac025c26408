"""Saved sessions: one closed SQLite file that holds only what the session uses."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import phenomine_resources
from phenomine.formats.files import replacing, reported
from phenomine.session.database import Database
from phenomine.session.results import Results
from phenomine.session.store import LARGE_PAGE, STATUS, Store
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import Progress

SUFFIX = ".phenomine"


def write_snapshot(
    path: Path, records: list[tuple[str, str, str]], result_ids: Iterable[str], results: Results, progress: Progress
) -> None:
    def portable(text: str) -> str:
        return _with_paths(text, lambda link: _with_routes(link, path.resolve().parent))

    documents = {id: results.document(id, progress.part(0, 0)) for id in result_ids}
    chunks = sorted({chunk for _, used in documents.values() for chunk in json.loads(used)})
    with replacing(path) as partial, closing(Database(partial, name=path.name)) as file:
        # The file is not in its place yet, and is synced as a whole before it is.
        file.query("PRAGMA journal_mode = OFF")
        file.query("PRAGMA synchronous = OFF")
        file.create(LARGE_PAGE)
        with file.transaction() as connection:
            kept = [(kind, key, portable(value)) for kind, key, value in records if (kind, key) != STATUS]
            connection.executemany("INSERT INTO records VALUES (?, ?, ?)", kept)
            for id, (value, used) in documents.items():
                connection.execute("INSERT INTO results VALUES (?, ?, ?)", (id, portable(value), used))
            for chunk in progress.each(chunks):
                connection.execute("INSERT INTO chunks VALUES (?, ?)", (chunk, results.chunk(chunk)))


def read_snapshot(path: Path, store: Store, progress: Progress) -> None:
    """Copy a saved session into an empty store. The file is only read."""

    def local(text: str) -> str:
        return _with_paths(text, lambda link: _located(link, path.resolve().parent))

    with reported("open", path):
        path.open("rb").close()
    bulk = store.results.database
    bulk.name = path.name
    with closing(Database(path, read_only=True)) as file:
        file.check_format()
        if path.stat().st_size < file.query("PRAGMA page_count")[0][0] * file.query("PRAGMA page_size")[0][0]:
            raise InputError(f"{path.name} is damaged or incomplete.")
        with file.transaction() as source:
            source.backup(bulk.connection, pages=256, progress=lambda _, left, all: progress.report(1 - left / all))
    try:
        store.write_rows([(kind, key, local(value)) for kind, key, value in bulk.query("SELECT * FROM records")])
        documents = [(local(value), id) for id, value in bulk.query("SELECT id, value FROM results")]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or incomplete.") from error
    with bulk.transaction() as connection:
        connection.executemany("UPDATE results SET value = ? WHERE id = ?", documents)
        connection.execute("DELETE FROM records")


def _with_paths(text: str, change: Callable[[dict[str, Any]], dict[str, Any]]) -> str:
    if '"path"' not in text:
        return text
    return json.dumps(json.loads(text, object_hook=lambda item: change(item) if item.get("$") == "path" else item))


def _with_routes(link: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Add the ways to find a file again after the session, or Phenomine itself, has moved."""
    target = Path(link["absolute"])
    if target.is_relative_to(phenomine_resources.FOLDER):
        link["bundled"] = target.relative_to(phenomine_resources.FOLDER).as_posix()
    elif target.is_absolute():
        with suppress(ValueError):  # on another drive
            link["relative"] = Path(os.path.relpath(target, folder)).as_posix()
    return link


def _located(link: dict[str, Any], folder: Path) -> dict[str, Any]:
    starts = {"bundled": phenomine_resources.FOLDER, "relative": folder}
    places = [(start / link[route]).resolve() for route, start in starts.items() if route in link]
    return {"$": "path", "absolute": next((str(place) for place in places if place.exists()), link["absolute"])}
