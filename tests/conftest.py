"""Fixtures for the end-to-end tests, which drive the built programs."""

import os

import pytest

LEAKING_PREFIXES = (
    "BENCHMARK_",
    "CUDA_VISIBLE",
    "SLURM_",
    "PADDLE_",
    "GITHUB_",
    "CI_",
    "PROFILING_",
    "model_",
)
KEPT = ("BENCHMARK_TRAIN_BIN", "BENCHMARK_TRAIN_BUILD", "BENCHMARK_TRAIN_SANITIZED")

SLOWEST_FOLDERS = ("ab", "bisect", "run", "suite")


def pytest_collection_modifyitems(items):
    """The workers get the first tests in large lots and the last in small ones, so slow tests go last."""
    items.sort(key=lambda item: item.path.parent.name in SLOWEST_FOLDERS)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in its own empty folder, with none of the user's settings or caches."""
    for name in list(os.environ):
        if (name.startswith(LEAKING_PREFIXES) and name not in KEPT) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    # Slurm's programs, where they are installed, must not look for the machine's cluster.
    monkeypatch.setenv("SLURM_CONF", os.devnull)
    monkeypatch.chdir(tmp_path)
