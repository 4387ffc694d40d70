"""A file's bytes and text, unpacked if it is compressed, within stated limits."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

import webencodings

from stillgraph.errors import StillgraphError
from stillgraph.resources import require_memory

MOST_BYTES = 4_000_000_000
# Beyond this many unpacked bytes, a file may grow only by this factor. Real tables grow far less.
ANY_GROWTH_UP_TO, MOST_GROWTH = 64_000_000, 200
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,  # an encrypted member, or an unknown method
    ValueError,
)
_AS_TEXT = (
    "name its encoding with --encoding, such as cp1252, cp1251 or utf-16-le; `predict` needs the "
    "flag too. If it is no text, save it as CSV, xlsx or Parquet, and compress it at most once, "
    "as .gz, .bz2, .xz or .zip"
)
_OPENERS: dict[str, Callable[[Path], IO[bytes] | gzip.GzipFile]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def inner_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for edges.csv.gz."""
    packed = path.suffix.lower() in (*_OPENERS, ".zip")
    return (Path(path.stem) if packed else path).suffix.lower()


def check_unpacked_size(path: Path, size: int) -> None:
    limit = min(MOST_BYTES, max(ANY_GROWTH_UP_TO, MOST_GROWTH * path.stat().st_size))
    if size > limit:
        raise StillgraphError(
            f"{path} unpacks to more than {limit:,} bytes, which is the limit for a compressed "
            "file of its size; if you trust it, unpack it first"
        )


def zip_members(path: Path) -> list[str]:
    """The files in an archive, without the clutter that macOS adds."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.is_dir()]
    except ARCHIVE_ERRORS:
        raise _damaged(path) from None
    check_unpacked_size(path, sum(member.file_size for member in members))
    return [m.filename for m in members if not Path(m.filename).name.startswith(".")]


def read_text(path: Path, encoding: str = "utf-8", member: str | None = None) -> str:
    """`member` names a file in a zip archive."""
    return decoded(read_bytes(path, member), path, encoding)


def decoded(content: bytes, path: Path, encoding: str) -> str:
    """With every line ending as a line feed. A byte-order mark overrides `encoding`."""
    require_memory(8 * len(content), f"reading {path}", "use Parquet or NPZ")
    try:
        "".encode(encoding)  # unlike `lookup`, this refuses codecs that are not for text
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        text, _ = webencodings.decode(content, codec, errors="strict")
    except LookupError:
        raise StillgraphError(
            f"{encoding!r} is no encoding; give --encoding a name such as cp1252 or shift_jis"
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise StillgraphError(
            f"{path}, line {line}: it is not {encoding} text; {_AS_TEXT}"
        ) from None
    if "\0" in text:
        raise StillgraphError(f"{path} is not a text table in {encoding}; {_AS_TEXT}")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def read_bytes(path: Path, member: str | None = None) -> bytes:
    suffix = path.suffix.lower()
    if suffix not in (*_OPENERS, ".zip"):
        if (size := path.stat().st_size) > MOST_BYTES:
            raise StillgraphError(
                f"{path} has {size:,} bytes, and the limit for a text table is {MOST_BYTES:,}; "
                "use Parquet or NPZ"
            )
        require_memory(size, f"reading {path}", "use Parquet or NPZ")
        return path.read_bytes()
    if suffix == ".zip" and member is None:
        if len(members := zip_members(path)) != 1:
            raise StillgraphError(f"{path} holds {len(members)} files; unzip it, and name one")
        (member,) = members
    try:
        if member is not None:
            with zipfile.ZipFile(path) as archive:
                return archive.read(member)
        with _OPENERS[suffix](path) as file:  # measured first, so that a bomb is never held
            while file.read(2**22):
                check_unpacked_size(path, file.tell())
            file.seek(0)
            return file.read()
    except StillgraphError:
        raise
    except ARCHIVE_ERRORS:
        raise _damaged(path) from None


def _damaged(path: Path) -> StillgraphError:
    return StillgraphError(f"{path} is damaged, or is no {path.suffix} file; copy it again")
