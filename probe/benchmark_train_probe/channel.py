"""The connection to the harness. It has no thread and is driven by the job's own steps. It blocks only while
the job is held, and for a bounded moment at either end.

After the run's key it sends a JSON object a line, with times in microseconds of the monotonic clock.
recorder.py writes them: `probe` first, `step` for each step, `busy` for each second of work without one,
and `end` or `error`. The harness sends `hold N`, to have the job wait after step N, or `go on`. agent.py
has a connection of its own, whose lines profile/sampled_process.h describes.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import resource
import select
import socket
import struct
from time import monotonic
from typing import Any

# A harness that falls this far behind is given up, so that the job's memory does not grow.
MOST_UNSENT_BYTES = 8 << 20
PATIENCE_TO_CONNECT_SECONDS, PATIENCE_AT_EXIT_SECONDS = 0.5, 2.0
# The first five bytes of each request, which tell the harness from another server at the same address.
REQUEST_STARTS = b"go on", b"hold ", b"profi", b"count"

_encode = json.JSONEncoder(separators=(",", ":")).encode


class Lost(Exception):
    """The harness cannot be reached, or has long stopped reading."""


def _is_own_users(sock: socket.socket) -> bool:
    """On another machine than the harness's, anyone could have taken its socket's name."""
    _, user, _ = struct.unpack("iII", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return user in (0, os.geteuid())


def _open_socket(family: int) -> socket.socket:
    """It gets a high descriptor. A job may close all descriptors and soon reuse the low ones, and the probe
    would then write into the job's file."""
    with socket.socket(family) as low:
        high = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 1024) * 3 // 4
        return socket.socket(family, fileno=fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, high))


def _dial(address: str) -> socket.socket | None:
    """Starts to connect to NUMERIC_HOST:PORT, or to @NAME in this machine's abstract socket names."""
    host, _, port = address.rpartition(":")
    is_local = address.startswith("@")
    family = socket.AF_UNIX if is_local else socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        sock = _open_socket(family)
    except OSError:
        return None
    sock.setblocking(False)
    if not is_local:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    outcome = sock.connect_ex("\0" + address[1:] if is_local else (host, int(port)))
    if outcome in (0, errno.EINPROGRESS) and (not is_local or _is_own_users(sock)):
        return sock
    sock.close()
    return None


class Channel:
    def __init__(self, setting: str) -> None:
        """`setting` is the run's key, the harness's local socket, then its network addresses if any."""
        key, name, *addresses = setting.split(",")
        self.hold_at: int | None = None  # the step at whose edge the harness wants the job to wait
        self.request = b""  # the harness's latest
        self._key = key.encode() + b"\n"
        self._unsent = bytearray()
        self._unread = b""
        self._socket: socket.socket | None = None

        # Which address leads to the harness from this machine shows only in its answer to the key.
        local = _dial(name)
        sockets = [local] if local else filter(None, map(_dial, addresses))
        self._sockets = list(sockets)
        self._incoming = select.poll()
        for sock in self._sockets:
            self._incoming.register(sock, select.POLLIN)
        self._without_key = set(self._sockets)
        deadline = monotonic() + PATIENCE_TO_CONNECT_SECONDS
        self.receive()
        while not self._socket and monotonic() < deadline:
            self.wait(deadline - monotonic())

    def send(self, message: dict[str, Any]) -> None:
        self.send_line(_encode(message))

    def send_line(self, text: str) -> None:
        if len(self._unsent) > MOST_UNSENT_BYTES:
            raise Lost
        self._unsent += text.encode() + b"\n"
        self._write()

    def receive(self) -> None:
        """Takes what the harness has sent, if anything."""
        if not self._socket:
            self._connect()
        if not (self._socket and self._incoming.poll(0)):
            return
        try:
            received = self._socket.recv(4096)
        except BlockingIOError:
            return
        except OSError as error:
            raise Lost from error
        if not received:
            raise Lost
        *requests, self._unread = (self._unread + received).split(b"\n")
        if requests:
            self.request = requests[-1]
            verb, _, step = self.request.partition(b" ")
            self.hold_at = int(step) if verb == b"hold" else None

    def wait(self, seconds: float | None = None) -> None:
        """Blocks until something can be read or written, and does that."""
        waits = select.poll()
        for sock in self._sockets:
            writes = sock in self._without_key or (sock is self._socket and self._unsent)
            waits.register(sock, select.POLLIN | (select.POLLOUT if writes else 0))
        waits.poll(None if seconds is None else max(seconds, 0) * 1000)
        self.receive()
        self._write()

    def drain(self, seconds: float) -> None:
        """Gives what is unsent this long to leave."""
        deadline = monotonic() + seconds
        self.receive()
        while self._unsent and monotonic() < deadline:
            self.wait(deadline - monotonic())

    def close(self) -> None:
        with contextlib.suppress(Lost):
            self.drain(PATIENCE_AT_EXIT_SECONDS)
        self.abandon()

    def abandon(self) -> None:
        for sock in list(self._sockets):
            self._drop(sock)

    def _drop(self, sock: socket.socket) -> None:
        self._sockets.remove(sock)
        self._incoming.unregister(sock)
        with contextlib.suppress(OSError):
            sock.close()

    def _connect(self) -> None:
        for sock in list(self._sockets):
            try:
                if sock in self._without_key:
                    sock.send(self._key, socket.MSG_NOSIGNAL)
                    self._without_key.remove(sock)
                # The local socket can only be the harness, so nothing waits for its answer.
                if sock.family == socket.AF_UNIX or sock.recv(5, socket.MSG_PEEK) in REQUEST_STARTS:
                    self._socket = sock
                    break
                self._drop(sock)
            except BlockingIOError:
                pass
            except OSError:
                self._drop(sock)
        for other in list(self._sockets) if self._socket else ():
            if other is not self._socket:
                self._drop(other)
        if not self._sockets:
            raise Lost

    def _write(self) -> None:
        if not (self._socket and self._unsent):
            return
        try:
            del self._unsent[: self._socket.send(self._unsent, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError as error:
            raise Lost from error
