"""Reading and replacing whole files, with errors that name them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

MOST_TEXT_BYTES = 4 * 2**30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: valid UTF-8 is never anything else


@contextmanager
def reported(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system into a message."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot {action} {path}: {reason}.") from error


def read_utf8(path: Path, progress: Progress = SILENT) -> bytes:
    """A text file, decompressed if its name says so, as UTF-8 with "\\n" ending its lines."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    pieces, size = [], 0
    with reported("read", path), pa.input_stream(path) as stream:
        while (size <= MOST_TEXT_BYTES >= path.stat().st_size) and (piece := stream.read(2**23)):
            progress.report(0)
            pieces.append(piece)
            size += len(piece)
    if max(size, path.stat().st_size) > MOST_TEXT_BYTES:
        raise InputError(f"{path.name} holds more than {MOST_TEXT_BYTES // 2**30} GB of text, which is the limit.")
    text = b"".join(pieces)
    if not text.isascii():  # ASCII is UTF-8 already, and decoding a large matrix would freeze the window
        readings = charset_normalizer.from_bytes(text, cp_isolation=_ENCODINGS, threshold=1)
        decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
        text = decoded.output() if decoded else b"\0"
    if b"\0" in text[:4096]:
        raise InputError(f"{path.name} is not a text file. Save it as CSV or as tab-separated text.")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@contextmanager
def replacing(path: Path, guard: AbstractContextManager[object] | None = None) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path`, within `guard`, once it is whole and on disk."""
    target = path.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    with reported("write", path):
        partial.touch()
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            with guard or nullcontext():
                partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
