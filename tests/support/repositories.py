"""Small git repositories with a stand-in trainer."""

from pathlib import Path

from support.programs import run

TRAINER = """
import time
from pace import SECONDS
for step in range(1, 10**6):
    time.sleep(SECONDS)
    print(f"step {step} loss 2.5")
"""


def git(*argv):
    return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *argv).stdout.strip()


def new_repository(monkeypatch):
    """Makes the folder `project` a repository, and works there."""
    Path("project").mkdir()
    monkeypatch.chdir("project")
    git("init", "-q", "-b", "main")
    Path(".git/info/exclude").write_text("__pycache__/\nbenchmark_log/\n")


def commit(files):
    """Writes and commits the files, and returns the hash."""
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    git("add", *files)
    git("commit", "-q", "--allow-empty", "-m", "Change " + ", ".join(files))
    return git("rev-parse", "HEAD")
