"""Fetch one file from an address or a folder, so that it arrives whole or not at all.

pooch does the transfer. Its `retrieve` is not used, because that logs the address with its
password, retries a 404, and leaves scratch files that the store would not recognise.
"""

import hashlib
import logging
import shutil
import time
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stillgraph.addresses import revealed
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
                    _get(revealed(address), scratch, target.name)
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
    import pooch  # slow to import, and most runs find their data on disk
    import requests
    from tqdm import tqdm

    # pooch sets the bar's total, but takes a bar that starts without one for no bar.
    with tqdm(desc=name, total=1, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=TIMEOUT)
        try:
            fetch(address, scratch, None)
        except (requests.RequestException, ValueError) as error:
            raise _explained(error) from None


def _explained(error: Exception) -> _Failure:
    """The error's own text is never shown, since it may hold the address with its password."""
    import requests

    match error:
        case requests.HTTPError(response=requests.Response(status_code=status, reason=reason)):
            passing = status >= 500 or status in (408, 429)
            return _Failure(f"the server answered {status} {reason}", passing=passing)
        case requests.Timeout():
            return _Failure("the server did not answer in time")
        case requests.exceptions.SSLError():
            return _Failure("no trusted TLS connection could be made", passing=False)
        case requests.exceptions.ChunkedEncodingError():
            return _Failure("the download was truncated")
        case requests.ConnectionError():
            return _Failure("there is no network, or the connection failed or stalled")
    return _Failure(f"the request failed ({type(error).__name__})", passing=False)
