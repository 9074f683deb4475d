"""What a process says of itself once: its place among the ranks, and the packages that it has imported."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib import metadata

# The variables in which each launcher gives a rank and the number of ranks, innermost launcher first.
RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


def place_by_launcher() -> tuple[int, int]:
    for names in RANK_VARIABLES:
        rank, ranks = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks):
            return int(rank), int(ranks)
    return 0, 1


def _is_imported(distribution: metadata.Distribution) -> bool:
    names = (distribution.read_text("top_level.txt") or "").split()
    if names and not any(name in sys.modules for name in names):
        return False
    return any(map(_has_code, names)) or any(map(_has_code, _modules_of(distribution)))


def _has_code(name: str) -> bool:
    """Whether the module is imported, and more than a namespace that several distributions share."""
    try:
        return bool(object.__getattribute__(sys.modules[name], "__dict__").get("__file__"))
    except (KeyError, AttributeError):
        return False


def _modules_of(distribution: metadata.Distribution) -> Iterator[str]:
    for line in (distribution.read_text("RECORD") or "").splitlines():
        path = line.partition(",")[0]
        if path.endswith((".py", ".so")):
            name = path.partition(".")[0].replace("/", ".")
            yield name[: -len(".__init__")] if name.endswith(".__init__") else name


def _imported_distributions() -> Iterator[tuple[str, str, metadata.Distribution]]:
    """With name and version, in the order of the search path."""
    from importlib import metadata  # slow, and most processes never need it

    for distribution in metadata.distributions():
        try:
            if _is_imported(distribution):
                fields = distribution.metadata
                if "Name" in fields and "Version" in fields:
                    yield fields["Name"], fields["Version"], distribution
        except (OSError, ValueError, TypeError):  # a half-removed one
            continue


def imported_packages() -> dict[str, str]:
    """Name to version. Of two with one name, the one that comes first on the search path."""
    packages: dict[str, str] = {}
    for name, version, _ in _imported_distributions():
        packages.setdefault(name, version)
    return dict(sorted(packages.items()))


def installed_modules() -> dict[str, str]:
    """The distribution of each top-level module. One that is installed as editable is the user's own code."""
    modules: dict[str, str] = {}
    for name, _, distribution in _imported_distributions():
        if distribution.read_text("METADATA") is None:
            continue
        folder = os.path.join(os.path.abspath(str(distribution.locate_file(""))), "")
        tops = {module.partition(".")[0] for module in _modules_of(distribution)}
        for top in filter(_has_code, tops.union((distribution.read_text("top_level.txt") or "").split())):
            if os.path.abspath(sys.modules[top].__file__ or "").startswith(folder):
                modules.setdefault(top, name)
    return modules
