"""Reading and replacing whole files, with errors that name them."""

import io
import lzma
import os
import re
import time
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import IO, Any
from urllib.parse import quote_from_bytes

import charset_normalizer
import platformdirs
import pyarrow as pa
from isal import igzip, isal_zlib

from phenomine.formats import limits
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: valid UTF-8 is never anything else
_PIECE_BYTES = 2**20
_COMPRESSED = r"\.(gz|bz2|zst|xz|zip)$"
# Windows cannot replace a file that is open, and its indexer and virus scanners open new ones for a moment.
_RETRY_SECONDS = (0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()
_ABANDONED_SECONDS = 24 * 3600  # far more than a write takes, or than a file server's clock is out
_CODECS = {b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
# What the libraries raise for an archive that is damaged, encrypted or of an unknown kind.
_ISAL_ERROR: Any = isal_zlib.error  # its stub has the wrong type
ARCHIVE_ERRORS = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, _ISAL_ERROR, RuntimeError, UnicodeError)


def data_folder() -> Path:
    """Where Phenomine keeps working copies and settings for this user."""
    return Path(os.environ.get("PHENOMINE_DATA_DIR") or platformdirs.user_data_path("Phenomine", appauthor=False))


def suffix_of(path: Path) -> str:
    """In lower case, and looking past that of compression."""
    return Path(re.sub(_COMPRESSED, "", path.name.lower())).suffix


def stem_of(path: Path) -> str:
    """The name without what only says what kind of file it is."""
    kinds = r"(\.(htseq|counts?))*(\.[a-z]\w{0,3}|\.parquet)?$"
    return re.sub(rf"(?i)(?<=.){kinds}", "", re.sub(f"(?i){_COMPRESSED}", "", path.name), count=1)


def is_reserved(name: str) -> bool:
    """Windows takes it for a device, or would drop its last character."""
    return bool(re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?|.*[. ]", name))


def sqlite_address(path: PurePath, *, read_only: bool) -> str:
    """Of an absolute path. `as_uri` would make a Windows share's server the host, which SQLite refuses."""
    quoted = quote_from_bytes(os.fsencode(path.as_posix()))
    return f"file:///{quoted.removeprefix('/')}{'?mode=ro' if read_only else ''}"


@contextmanager
def reported(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system into a message."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot {action} {path}: {reason}.") from error


def signature(path: Path) -> bytes:
    """The bytes that a file begins with."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    with reported("read", path), path.open("rb") as file:
        return file.read(8)


def read_utf8(path: Path, progress: Progress = SILENT) -> bytes:
    """A text file, decompressed if need be, as UTF-8 with "\\n" ending its lines."""
    return as_utf8(b"".join(read_pieces(path, progress)), path)


def read_pieces(path: Path, progress: Progress = SILENT) -> Iterator[bytes]:
    """A file, decompressed if need be, in pieces that end where a line does."""
    start, size = signature(path), 0
    with reported("read", path):
        limits.check_text(path.name, stored := path.stat().st_size, stored)
        try:
            with path.open("rb") as file, _unpacked(file, start, path) as stream:
                while piece := stream.read(_PIECE_BYTES):
                    rest = stream.readline(limits.MOST_LINE_BYTES)
                    limits.check_text(path.name, size := size + len(piece) + len(rest), file.tell())
                    if len(rest) == limits.MOST_LINE_BYTES and b"\r" not in rest:
                        raise InputError(
                            f"{path.name} has a line of more than {len(rest) >> 20} MB, which is the limit."
                        )
                    progress.report(min(1, file.tell() / max(1, stored)))
                    yield piece + rest
        except (OSError, *ARCHIVE_ERRORS) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(f"{path.name} cannot be unpacked: it is damaged, cut short or locked.") from error


def as_utf8(text: bytes, path: Path) -> bytes:
    if not text.isascii():  # ASCII is UTF-8 already, and decoding a large matrix would freeze the window
        readings = charset_normalizer.from_bytes(text, cp_isolation=_ENCODINGS, threshold=1)
        decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
        text = decoded.output() if decoded else b"\0"
    if b"\0" in text[:4096]:
        raise InputError(f"{path.name} is not a text file. Save it as CSV or as tab-separated text.")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _unpacked(file: IO[bytes], start: bytes, path: Path) -> Any:
    """Judged by content, since browsers unpack downloads without renaming them."""
    if start.startswith(b"\x1f\x8b"):
        return igzip.IGzipFile(fileobj=file)  # three times as fast as zlib
    if codec := next((name for magic, name in _CODECS.items() if start.startswith(magic)), None):
        return io.BufferedReader(pa.CompressedInputStream(file, codec))
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open(file)
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(file)
        members = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(members) != 1:
            raise InputError(f"{path.name} holds {len(members)} files. Unpack it, and open those that you need.")
        return archive.open(members[0])
    return file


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
                _replace(partial, target)
        finally:
            with suppress(OSError):  # it must not hide why the writing failed
                partial.unlink()


def _replace(partial: Path, target: Path) -> None:
    for pause in (*_RETRY_SECONDS, None):
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause or 0)
    raise InputError(f"Cannot replace {target}: it is protected, or open in another program.")


def sync_folder(folder: Path) -> None:
    """Make a replacement there outlast a power cut. Windows and some network disks have no way to ask for that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_abandoned(folder: Path, suffix: str) -> None:
    """The temporary files of this kind that killed processes left. A recent one may be another process's."""
    with suppress(OSError):
        for partial in folder.glob(f".{'[0-9a-f]' * 32}.partial{suffix}"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()
