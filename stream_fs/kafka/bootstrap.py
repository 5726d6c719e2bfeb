"""Picks a bootstrap server that answers. Both libraries spend their whole time-out on a frozen one."""

import socket
import ssl
import struct
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.parse import urlsplit

_DEFAULT_PORT = 9092
# ApiVersions, which a broker answers before a login: its size, key, version, number and client.
_GREETING = struct.pack(">ihhih", 10, 18, 0, 0, 0)


def answering(servers: list[str], context: ssl.SSLContext | None, seconds: float) -> list[str]:
    """The first server to answer. If none does, all of them, so that the library finds out why."""
    if len(servers) > 1:
        answers: SimpleQueue[str | None] = SimpleQueue()
        for server in servers:
            Thread(
                target=lambda s: answers.put(_greet(s, context, seconds)), args=[server], daemon=True
            ).start()
        with suppress(Empty):
            for _ in servers:
                if first := answers.get(timeout=seconds):
                    return [first]
    return servers


def _greet(server: str, context: ssl.SSLContext | None, seconds: float) -> str | None:
    with suppress(OSError, ValueError), ExitStack() as stack:
        address = urlsplit(f"//{server}")
        link = socket.create_connection((address.hostname, address.port or _DEFAULT_PORT), seconds)
        stack.enter_context(link)
        if context:
            link = stack.enter_context(context.wrap_socket(link, server_hostname=address.hostname))
        link.sendall(_GREETING)
        if link.recv(2**16):
            return server
    return None
