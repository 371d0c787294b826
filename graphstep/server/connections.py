"""Whether a TCP connection comes from this machine's account that runs graphstep."""

from __future__ import annotations

import ipaddress
import os
import socket
import struct
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

Address = tuple[str, int]

# From Linux's sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_HEADER = struct.Struct("=IHHII")
_QUESTION = struct.Struct("=BBxxI2s2s16s16sIII")
_ANSWER = struct.Struct("=xB62xII")
_ANY = 0xFFFFFFFF
_LISTENING = 10


class _End(NamedTuple):
    packed_host: bytes
    port: int


class _Socket(NamedTuple):
    state: int
    uid: int
    inode: int


def is_own_connection(client: Address, server: Address) -> bool:
    """False also where that cannot be read: on other systems than Linux, and from elsewhere."""
    if sys.platform != "linux":
        return False
    with suppress(OSError, ValueError):
        ends = _end(client), _end(server)
        found = _ask_kernel(*ends) if _kernel_answers() else _read_table(*ends)
        # A socket that its program has closed has no inode, and may be listed as root's. Where
        # there is no such connection, the kernel answers with whatever listens on that port.
        if found and found.inode and found.state != _LISTENING:
            return found.uid == os.geteuid()
    return False


def can_tell_own_connections() -> bool:
    """Under WSL the browser is a program of Windows, which Linux knows nothing of."""
    if "WSL_DISTRO_NAME" in os.environ:
        return False
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        return is_own_connection(client.getsockname(), server.getsockname())


def _end(address: Address) -> _End:
    host = ipaddress.ip_address(address[0])
    return _End((getattr(host, "ipv4_mapped", None) or host).packed, address[1])


@cache
def _kernel_answers() -> bool:
    """Some sandboxes have only the table, which takes forty times as long to read."""
    with suppress(OSError), socket.create_server(("127.0.0.1", 0)) as server:
        return _ask_kernel(_end(server.getsockname()), _End(bytes(4), 0)) is not None
    return False


def _ask_kernel(local: _End, remote: _End) -> _Socket | None:
    family = socket.AF_INET if len(local.packed_host) == 4 else socket.AF_INET6
    ports = local.port.to_bytes(2), remote.port.to_bytes(2)
    hosts = local.packed_host, remote.packed_host
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, _ANY, *ports, *hosts, 0, _ANY, _ANY)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(header + question)
        answer = kernel.recv(4096)
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    return _Socket(*_ANSWER.unpack_from(answer, _HEADER.size))


def _read_table(local: _End, remote: _End) -> _Socket | None:
    table = Path("/proc/net/tcp" if len(local.packed_host) == 4 else "/proc/net/tcp6")
    wanted = [_as_in_table(local), _as_in_table(remote)]
    for columns in map(str.split, table.read_text(encoding="ascii").splitlines()):
        if columns[1:3] == wanted:
            return _Socket(int(columns[3], 16), int(columns[7]), int(columns[9]))
    return None


def _as_in_table(end: _End) -> str:
    words = (f"{word:08X}" for (word,) in struct.iter_unpack("=I", end.packed_host))
    return f"{''.join(words)}:{end.port:04X}"
