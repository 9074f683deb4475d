"""Other processes that share the machine with a measurement."""

import contextlib
import subprocess


@contextlib.contextmanager
def running(*commands, **options):
    """Keeps a process for each command until the block ends. The options are those of Popen."""
    with contextlib.ExitStack() as processes:
        for command in commands:
            processes.callback(processes.enter_context(subprocess.Popen(command, **options)).kill)
        yield
