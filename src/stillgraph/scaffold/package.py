"""The files of the installed stillgraph, and a wheel made of them."""

import base64
import hashlib
import io
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

from stillgraph.files import PACKAGE, checkout

_WHEEL = b"Wheel-Version: 1.0\nGenerator: stillgraph\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package_files() -> dict[str, Path]:
    """By their names in the wheel. In a checkout, some of them lie outside the package."""
    places = {"stillgraph": PACKAGE}
    if root := checkout():
        build = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"][
            "build"
        ]
        included = build["targets"]["wheel"]["force-include"]
        places |= {name: root / source for source, name in included.items()}
    return {
        (name / file.relative_to(place)).as_posix(): file
        for name, place in places.items()
        for file in [place, *sorted(place.rglob("*"))]
        if file.is_file() and file.parent.name != "__pycache__"
    }


def installed_wheel() -> tuple[str, bytes]:
    """The name and content of a wheel of what is installed, which may be on no package index."""
    installed = metadata.distribution("stillgraph")
    stem = f"stillgraph-{installed.version}"
    files = {name: file.read_bytes() for name, file in package_files().items()}
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = str(installed.read_text(name)).encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[record] = "\n".join([*lines, f"{record},,", ""]).encode()

    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            # With no date, the same files give the same bytes, and Docker keeps its cached layer.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", wheel.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
