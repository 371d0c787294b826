"""Opening a workshop: its address, the server's settings, and what the terminal shows."""

from __future__ import annotations

import io
import ipaddress
import json
import re
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import click
import psutil
import segno

from graphstep.errors import InputError
from graphstep.features.workshop.keys import Keys, stored_keys
from graphstep.features.workshop.settings import Limits, Workshop
from graphstep.features.workshop.visitors import HEADER
from graphstep.models.providers.choice import ModelChoice
from graphstep.storage.database import Database

EVERY_INTERFACE = "0.0.0.0"
_LOOPBACK = "127.0.0.1"
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "tun", "utun", "tailscale", "wg")


@dataclass(frozen=True)
class Opening:
    invitation: str
    """The text that the teacher's terminal shows."""
    own_link: str
    """The teacher's, for a browser on this machine."""
    server_options: list[tuple[str, object]]
    """Streamlit's. One that takes a list is repeated."""


@dataclass(frozen=True)
class Plan:
    """What the teacher has asked for on the command line."""

    host: str = EVERY_INTERFACE
    url: str | None = None
    limits: Limits = field(default_factory=Limits)
    lent: ModelChoice | None = None
    new_codes: bool = False

    def __post_init__(self) -> None:
        if self.host != "localhost":
            try:
                ipaddress.ip_address(self.host)
            except ValueError:
                raise InputError(
                    "--host should be one of this machine's IP addresses, such as 192.168.1.20."
                    " Give a name with --url."
                ) from None

    @property
    def is_everywhere(self) -> bool:
        return self.host in (EVERY_INTERFACE, "::")

    @property
    def own_address(self) -> str:
        """At which this machine reaches the server."""
        return {EVERY_INTERFACE: _LOOPBACK, "::": "::1"}.get(self.host, self.host)

    def open(self, port: int, database: Database) -> Opening:
        """Make this process a workshop's, with the codes that the database has or now gets."""
        workshop = self._workshop(port)
        keys = stored_keys(database, renew=self.new_codes)
        workshop.announce()
        here = f"http://{_in_url(self.own_address)}:{port}"
        own_link = keys.teachers_link(f"{workshop.url if self.url else here}/")
        return Opening(_invitation(self, workshop, keys), own_link, self._options(workshop))

    def _workshop(self, port: int) -> Workshop:
        if self.url is not None:
            return Workshop(_public_url(self.url), self.limits, self.lent)
        host = next(iter(_addresses()), _LOOPBACK) if self.is_everywhere else self.host
        return Workshop(f"http://{_in_url(host)}:{port}", self.limits, self.lent)

    def _options(self, workshop: Workshop) -> list[tuple[str, object]]:
        hosts = {"localhost", _LOOPBACK, self.own_address, urlsplit(workshop.url).hostname or ""}
        if self.is_everywhere:
            name = socket.gethostname().lower().removesuffix(".local")
            hosts |= {*_addresses(), name, f"{name}.local"}
        # Starlette spells an IPv6 host with its brackets, and Streamlit without.
        hosts |= set(map(_in_url, hosts))
        return [
            ("server.address", self.host),
            *(("server.allowedHosts", host) for host in sorted(hosts)),
            ("server.baseUrlPath", workshop.base_path),
            # With this, Streamlit resumes a session only for the visitor who began it.
            ("server.trustedUserHeaders", json.dumps({HEADER: "visitor"})),
        ]


def _invitation(plan: Plan, workshop: Workshop, keys: Keys) -> str:
    link = keys.join_link(f"{workshop.url}/")
    lines = [
        _qr_code(link),
        f"Visitors join at {click.style(link, bold=True)}",
        f"or open {workshop.url} and type the code {click.style(keys.code, bold=True)}",
    ]
    if plan.is_everywhere and plan.url is None and (others := _addresses()[1:]):
        lines.append(f"If they cannot reach that, this machine is also at {', '.join(others)}.")
    if workshop.lent:
        calls = workshop.limits.model_calls
        lines.append(f"Each may call {workshop.lent.model} {calls:,} times, at your cost.")
    lines += [
        "",
        f"Your own link, to keep off the screen: {keys.teachers_link(f'{workshop.url}/')}",
    ]
    return "\n".join(lines)


def _qr_code(link: str) -> str:
    picture = io.StringIO()
    segno.make(link, micro=False).terminal(picture, compact=True, border=2)
    try:
        picture.getvalue().encode(sys.stdout.encoding)
    except UnicodeError:  # The output goes to a file whose encoding has no blocks.
        return ""
    # Its blocks are the light parts, whatever the terminal's own colours.
    lines = picture.getvalue().splitlines()
    return "".join(f"{click.style(line, fg='bright_white', bg='black')}\n" for line in lines)


def _addresses() -> list[str]:
    """This machine's IPv4 addresses as its interfaces list them, the likeliest first."""
    states = psutil.net_if_stats()
    found = [
        (name.lower().startswith(_VIRTUAL), address.is_link_local, str(address))
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and name in states and states[name].isup
        if not (address := ipaddress.ip_address(entry.address)).is_loopback
    ]
    return [address for *_, address in sorted(found, key=lambda each: each[:2])]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _public_url(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text.strip())
        plain = not (parts.query or parts.fragment or "@" in parts.netloc) and parts.port != 0
        path = parts.path.rstrip("/")
        is_web = parts.scheme in ("http", "https") and parts.hostname
        if plain and is_web and re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
            return f"{parts.scheme}://{parts.netloc.lower()}{path}"
    raise InputError("--url should look like https://example.org or https://example.org/graphstep.")
