"""The connection to the harness: JSON lines out, and requests to hold in (docs/probe.md).

It has no thread and is driven by the job's own steps. It blocks only while the job is held, and for
a bounded moment at either end.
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

MOST_UNSENT_BYTES = 8 << 20
PATIENCE_TO_CONNECT_SECONDS, PATIENCE_AT_EXIT_SECONDS = 0.5, 2.0
REQUEST_STARTS = b"go on", b"hold ", b"profi", b"count"

_encode = json.JSONEncoder(separators=(",", ":")).encode


class Lost(Exception):
    """The harness cannot be reached, or has long stopped reading."""


def _is_own_users(line: socket.socket) -> bool:
    """On another machine than the harness's, anyone could have taken its socket's name."""
    _, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return user in (0, os.geteuid())


def _open_socket(family: int) -> socket.socket:
    """With a high number: a job may close every descriptor, and would soon use a low one again."""
    with socket.socket(family) as low:
        high = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 1024) * 3 // 4
        return socket.socket(family, fileno=fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, high))


def _dial(address: str) -> socket.socket | None:
    """Starts to connect to NUMERIC_HOST:PORT, or to @NAME in this machine's abstract socket names."""
    host, _, port = address.rpartition(":")
    is_local = address.startswith("@")
    family = socket.AF_UNIX if is_local else socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        line = _open_socket(family)
    except OSError:
        return None
    line.setblocking(False)
    if not is_local:
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    outcome = line.connect_ex("\0" + address[1:] if is_local else (host, int(port)))
    if outcome in (0, errno.EINPROGRESS) and (not is_local or _is_own_users(line)):
        return line
    line.close()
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
        self._line: socket.socket | None = None

        # Which address leads to the harness from this machine shows only in its answer to the key.
        local = _dial(name)
        lines = [local] if local else filter(None, map(_dial, addresses))
        self._lines = list(lines)
        self._news = select.poll()
        for line in self._lines:
            self._news.register(line, select.POLLIN)
        self._without_key = set(self._lines)
        deadline = monotonic() + PATIENCE_TO_CONNECT_SECONDS
        self.receive()
        while not self._line and monotonic() < deadline:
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
        if not self._line:
            self._connect()
        if not (self._line and self._news.poll(0)):
            return
        try:
            received = self._line.recv(4096)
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
        for line in self._lines:
            writes = line in self._without_key or (line is self._line and self._unsent)
            waits.register(line, select.POLLIN | (select.POLLOUT if writes else 0))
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
        for line in list(self._lines):
            self._drop(line)

    def _drop(self, line: socket.socket) -> None:
        self._lines.remove(line)
        self._news.unregister(line)
        with contextlib.suppress(OSError):
            line.close()

    def _connect(self) -> None:
        for line in list(self._lines):
            try:
                if line in self._without_key:
                    line.send(self._key, socket.MSG_NOSIGNAL)
                    self._without_key.remove(line)
                # The local socket can only be the harness, so nothing waits for its answer.
                if line.family == socket.AF_UNIX or line.recv(5, socket.MSG_PEEK) in REQUEST_STARTS:
                    self._line = line
                    break
                self._drop(line)
            except BlockingIOError:
                pass
            except OSError:
                self._drop(line)
        for other in list(self._lines) if self._line else ():
            if other is not self._line:
                self._drop(other)
        if not self._lines:
            raise Lost

    def _write(self) -> None:
        if not (self._line and self._unsent):
            return
        try:
            del self._unsent[: self._line.send(self._unsent, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except OSError as error:
            raise Lost from error
