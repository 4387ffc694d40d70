"""Fetch one file from an address or a folder, so that it arrives whole or not at all."""

import hashlib
import logging
import shutil
import time
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from tqdm import tqdm

from stillgraph.errors import StillgraphError
from stillgraph.files import atomic

log = logging.getLogger(__name__)

PAUSES = (1.0, 2.0, 4.0)  # seconds before each retry
TIMEOUT = (10.0, 30.0)  # seconds to connect, and to wait for more bytes
_REMEDY = "try again, or set STILLGRAPH_MIRROR to a folder or address that holds a good copy"


class _Failure(Exception):
    def __init__(self, cause: str, *, passing: bool = True) -> None:
        super().__init__(cause)
        self.passing = passing


def defect(path: Path, sha256: str | None) -> str | None:
    """What is wrong with a file, if anything. A file with no pinned sum must be a sound archive."""
    if not path.is_file():
        return "it does not exist"
    if sha256 is not None:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        return None if found == sha256 else "it is truncated or altered (its checksum is wrong)"
    try:
        with zipfile.ZipFile(path) as archive:
            sound = archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        sound = False
    return None if sound else "it is truncated, or is not a zip archive"


def download(address: str, target: Path, sha256: str | None) -> None:
    parts = urlsplit(address)
    remote = parts.scheme in ("http", "https")
    shown = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if remote else address
    for pause in (*PAUSES, None):
        try:
            with atomic(target) as scratch:
                if remote:
                    _get(address, scratch, target.name)
                else:
                    _copy(url2pathname(parts.path) if parts.scheme == "file" else address, scratch)
                if cause := defect(scratch, sha256):
                    raise _Failure(cause, passing=remote)
            return
        except _Failure as failure:
            if pause is None or not failure.passing:
                raise StillgraphError(f"could not fetch {shown}: {failure}; {_REMEDY}") from None
            log.debug("retrying %s in %g s: %s", shown, pause, failure)
            time.sleep(pause)


def _copy(source: str, scratch: Path) -> None:
    path = Path(source).expanduser()
    if not path.is_file():
        raise _Failure("the mirror has no such file", passing=False)
    shutil.copyfile(path, scratch)


def _get(address: str, scratch: Path, name: str) -> None:
    try:
        with requests.get(address, stream=True, timeout=TIMEOUT) as response:
            status = response.status_code
            if status != 200:
                passing = status >= 500 or status in (408, 429)
                raise _Failure(f"the server answered {status} {response.reason}", passing=passing)
            length = response.headers.get("Content-Length", "")
            known = length.isdigit() and "Content-Encoding" not in response.headers
            bar = tqdm(
                desc=name,
                total=int(length) if known else None,
                unit="B",
                unit_scale=True,
                leave=False,
                disable=None,
            )
            with scratch.open("wb") as file, bar:
                for chunk in response.iter_content(2**16):
                    bar.update(file.write(chunk))
    except requests.Timeout:
        raise _Failure("the server did not answer in time") from None
    except requests.exceptions.SSLError:
        raise _Failure("no trusted TLS connection could be made", passing=False) from None
    except requests.exceptions.ChunkedEncodingError:
        raise _Failure("the download was truncated") from None
    except requests.ConnectionError:
        raise _Failure("there is no network, or the connection failed or stalled") from None
    except requests.RequestException as error:
        raise _Failure(f"the request failed ({type(error).__name__})", passing=False) from None
