"""Who is to blame for a drop that came with no change of commit."""

import json
from pathlib import Path

import pytest

from support.programs import harness, json_lines

PACKAGES = {"torch": "2.9.0", "pillow": "11.0.0"}


def verdict_after(steady_nights, slow_nights, before=PACKAGES, after=PACKAGES, load=0, commit="a" * 40):
    records = []
    for day in range(steady_nights + slow_nights):
        slow = day >= steady_nights
        speed = (70 if slow else 100) + day % 3 / 10
        records.append(
            {
                "name": "net",
                "run_id": f"{day:032}",
                "started_at": f"2026-03-{day + 1:02}",
                "model_commit": commit if slow else "a" * 40,
                "ips": speed,
                "speed_unit": "samples/s",
                "environment": {"packages": after if slow else before},
                "resources": {"other_load_cores": load if slow else 0},
            }
        )
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, records)))
    harness("history", "import", "runs.jsonl")
    done = harness("check", "--json", code=None)
    (verdict,) = json_lines(done.stdout)
    assert done.returncode == (3 if verdict["verdict"] == "regression" else 0)
    return verdict


def test_a_new_package_fails_the_night_and_is_named():
    verdict = verdict_after(10, 1, after=PACKAGES | {"pillow": "11.1.0"})
    assert (verdict["verdict"], verdict["blame"]) == ("regression", "environment")
    assert "pillow: 11.0.0 -> 11.1.0" in verdict["reason"]


@pytest.mark.parametrize(
    ("steady_nights", "slow_nights", "load", "expected"),
    [
        (25, 3, 0, "regression"),
        (25, 2, 0, "inconclusive"),
        (12, 3, 0, "inconclusive"),
        (25, 3, 1.5, "inconclusive"),
    ],
)
def test_the_machine_fails_only_a_long_quiet_series_once_it_has_lasted(
    steady_nights, slow_nights, load, expected
):
    verdict = verdict_after(steady_nights, slow_nights, load=load)
    assert (verdict["verdict"], verdict["blame"]) == (expected, "machine")


@pytest.mark.parametrize("unknown", [{"before": None, "after": None}, {"before": None}, {"commit": "b" * 40}])
def test_the_history_decides_where_the_packages_or_the_code_are_not_cleared(unknown):
    verdict = verdict_after(10, 1, **unknown)
    assert (verdict["verdict"], verdict["blame"]) == ("regression", None)
