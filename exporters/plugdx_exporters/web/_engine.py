"""Finds onnxruntime-web: in a folder that the user names, or through npm at a pinned version."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from plugdx_runtime import UserError

PACKAGE = "onnxruntime-web@1.31.1"
_SCRIPT, _BINARY = "ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"
_HASHES = {
    _SCRIPT: "51bd7168175767324ab0acfcfc4ca94a096a3826e3ebac9ccc4f195eb865f8dd",
    _BINARY: "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
}
_NPM_SECONDS = 600
_BY_HAND = (
    f"run 'npm install {PACKAGE}' where that works, and name the folder with "
    "--set onnxruntime=node_modules/onnxruntime-web"
)


def copy_engine(named: Path | None, out: Path) -> None:
    """Put the script and its WebAssembly into the new folder ``out``."""
    source = _cached() if named is None else _within(named)
    out.mkdir()
    shutil.copyfile(source / _SCRIPT, out / "ort.js")  # many servers know no type for .mjs
    shutil.copyfile(source / _BINARY, out / "ort.wasm")


def _within(named: Path) -> Path:
    for folder in (named, named / "dist"):
        if all((folder / name).is_file() for name in _HASHES):
            return folder
    raise UserError(f"{named} does not hold {_SCRIPT} and {_BINARY}: {_BY_HAND}")


def _cached() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plugdx" / PACKAGE
    if not _is_pinned(cache):
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _download(Path(scratch))
            for name in _HASHES:
                Path(scratch, name).replace(cache / name)
    return cache


def _is_pinned(folder: Path) -> bool:
    return all(
        (folder / name).is_file() and hashlib.sha256((folder / name).read_bytes()).hexdigest() == h
        for name, h in _HASHES.items()
    )


def _download(folder: Path) -> None:
    """``npm pack`` follows the user's own npm settings, and runs nothing from the package."""
    npm = shutil.which("npm")
    if npm is None:
        raise UserError(
            f"the page needs {PACKAGE}, and npm is not on PATH. Install npm, or {_BY_HAND}"
        )
    print(f"Fetching {PACKAGE} with npm, once.", flush=True)
    command = [npm, "pack", PACKAGE, "--ignore-scripts", "--prefer-offline", "--loglevel=error"]
    try:
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_NPM_SECONDS)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"no answer").decode(errors="replace").splitlines()[0]
        raise UserError(f"npm could not fetch {PACKAGE} ({said}): {_BY_HAND}") from None
    wanted = {f"package/dist/{name}": folder / name for name in _HASHES}
    with tarfile.open(next(folder.glob("*.tgz")), "r|gz") as archive:
        for member in archive:
            if member.name in wanted and (content := archive.extractfile(member)):
                wanted[member.name].write_bytes(content.read())
    if not _is_pinned(folder):
        raise UserError(f"what npm gave as {PACKAGE} does not match its pinned hashes: {_BY_HAND}")
