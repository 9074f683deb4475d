"""A stand-in for the harness, to see the probe's own messages."""

import json
import os
import socket
import subprocess
import threading
import uuid

from probe.real_jobs import QUIET
from support.programs import ROOT

KEY = "0123456789abcdef"


class Stream:
    def __init__(self, connection):
        self.connection, self.messages = connection, []
        self.thread = threading.Thread(target=self._read, daemon=True)
        self.thread.start()

    def _read(self):
        with self.connection, self.connection.makefile() as lines:
            assert lines.readline() == KEY + "\n"
            self.messages.extend(map(json.loads, lines))

    @property
    def facts(self):
        return self.messages[0]

    @property
    def steps(self):
        return [message for message in self.messages if "step" in message]


class Listener:
    def __init__(self, accepts=True):
        name = f"listener-{uuid.uuid4()}"
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind("\0" + name)
        self.server.listen(128)
        self.streams = []
        self.thread = threading.Thread(target=self._accept if accepts else bool)
        self.thread.start()
        self.variables = {
            **QUIET,
            "BENCHMARK_TRAIN_PROBE": f"{KEY},@{name}",
            "PYTHONPATH": str(ROOT / "probe"),
        }

    def _accept(self):
        try:
            while True:
                self.streams.append(Stream(self.server.accept()[0]))
        except OSError:
            pass

    def start(self, *argv, **options):
        return subprocess.Popen([str(word) for word in argv], env={**os.environ, **self.variables}, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        for stream in self.streams:
            stream.thread.join(60)
        self.server.close()
