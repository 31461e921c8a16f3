"""The key ``federation`` of a coordinator's config and of a site's, and a link's address."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from plugdx.data import ConfigPath, Options
from plugdx_runtime import UserError

MOST_ROUNDS = 20
OTHER_ROUNDS = 6
"""Those in which the sites do not train: they agree, blend, calibrate, score and finish."""


def site_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise UserError(
            f"'{name}' cannot name a site: use up to 64 letters, digits, spaces, . and -"
        )
    return name


def _by_name(sites: Any) -> Any:
    return dict.fromkeys(sites) if isinstance(sites, list) else sites


class LinkTls(Options):
    certificate: ConfigPath
    """The link's TLS certificate, which must name the host in ``--link``."""
    key: ConfigPath
    """That certificate's private key."""
    authority: ConfigPath
    """The certificate of the authority that signed it."""


class SiteTls(Options):
    authority: ConfigPath
    """The certificate of the authority that signed the link's."""
    key: ConfigPath
    """The site's private key, whose public half the coordinator has."""


class Coordination(Options):
    """The key ``federation`` of the coordinator's config."""

    sites: Annotated[
        dict[Annotated[str, AfterValidator(site_name)], ConfigPath | None],
        BeforeValidator(_by_name),
    ] = {}
    """Each site's name, with the file of its public key. Without TLS, a list of names is enough."""
    tls: LinkTls | None = None
    """The link's ``certificate``, its ``key``, and the ``authority`` that signed it."""
    listen: str | None = None
    """The address to listen on, if it is not the host in ``--link``, as behind a router."""
    rounds: Annotated[int, Field(ge=OTHER_ROUNDS + 1, le=MOST_ROUNDS)] = MOST_ROUNDS
    """How many times the sites are asked. All but six of these rounds train."""
    patience: PositiveFloat = 600
    """The seconds for which a site may be away before the run stops."""

    @model_validator(mode="after")
    def _keys_go_with_tls(self) -> Self:
        if self.tls and (keyless := [site for site, key in self.sites.items() if not key]):
            raise ValueError(
                f"with 'tls', every site needs its public key, and '{keyless[0]}' has none"
            )
        if not self.tls and any(self.sites.values()):
            raise ValueError("the sites' keys can only be checked with 'tls'")
        return self


class Membership(Options):
    """The key ``federation`` of a site's config."""

    tls: SiteTls | None = None
    """The ``authority`` that signed the link's certificate, and the site's private ``key``."""
    patience: PositiveFloat = 3600
    """The seconds for which the site waits for a request before it gives up."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.port and not parts.path:
                return cls(parts.hostname, parts.port)
        except ValueError:
            pass
        raise UserError(f"'{text}' is no address of a link. Write it as HOST:PORT")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def require_loopback(host: str) -> None:
    try:
        loopback = host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        loopback = False
    if not loopback:
        raise UserError(
            f"without TLS a link must stay on this machine, and {host} does not. Give the "
            "certificates and keys under 'federation.tls' in the config"
        )
