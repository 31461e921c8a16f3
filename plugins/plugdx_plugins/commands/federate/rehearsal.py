"""Runs every site on this machine, each as its own ``plugdx join``, over TLS on loopback."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from plugdx_runtime import UserError

from .settings import Address, Coordination, LinkTls, site_name

_CONFIGS = (".yaml", ".yml")


def rehearsed_sites(
    config: Path, overrides: Sequence[str], files: Sequence[Path]
) -> dict[str, tuple[Path, list[str]]]:
    """Each site's config and overrides. A file of records is read by the coordinator's config."""
    sites = {}
    for file in files:
        if not file.exists():
            raise UserError(f"{file}: no such file")
        if (name := site_name(file.name.partition(".")[0])) in sites:
            raise UserError(f"two files would both name the site '{name}'. Rename one")
        records = [*overrides, f"data.train={json.dumps(str(file.resolve()))}"]
        own = (file, []) if file.suffix in _CONFIGS else (config, records)
        sites[name] = own[0], [*own[1], "federation={}"]
    return sites


@contextmanager
def rehearsal(
    sites: Mapping[str, tuple[Path, list[str]]], settings: Coordination, logs: Path
) -> Iterator[tuple[Address, Coordination, Callable[[], None]]]:
    """The link's address and settings, and a function that raises if a site has failed."""
    from .flower.credentials import write_loopback_certificate, write_site_keys
    from .flower.service import free_port

    address = Address("127.0.0.1", free_port())
    started: dict[str, tuple[subprocess.Popen[bytes], Path]] = {}

    def watch() -> None:
        for site, (process, output) in started.items():
            if process.poll():
                reason = output.read_text("utf-8").strip().rpartition("plugdx: error: ")[2]
                raise UserError(f"at the site '{site}': {reason}")

    with ExitStack() as stack:
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plugdx-")))
        write_loopback_certificate(certificate := keys / "link.pem", keys / "link.key")
        for site, (config, overrides) in sites.items():
            write_site_keys(keys / f"site-{site}", keys / f"site-{site}.pub")
            tls = {"authority": str(certificate), "key": str(keys / f"site-{site}")}
            command = [sys.executable, "-m", "plugdx", "join", str(config), "--site", site]
            command += ["--link", str(address), "--log", str(logs / site)]
            command += [f"--set={x}" for x in (*overrides, f"federation.tls={json.dumps(tls)}")]
            with (output := keys / f"site-{site}.txt").open("wb") as file:
                environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"}
                process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            started[site] = process, output
        own = {
            "sites": {site: keys / f"site-{site}.pub" for site in sites},
            "tls": LinkTls(certificate=certificate, key=keys / "link.key", authority=certificate),
            "listen": None,
        }
        yield address, settings.model_copy(update=own), watch
