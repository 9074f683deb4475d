"""`inconclusive`, and the numbers that come with a verdict."""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from support.histories import noisy, runs, store, verdict, verdicts
from support.jobs import run_job
from support.programs import harness, json_lines

QUIET = noisy(30, noise=0.003)


def test_every_output_tells_inconclusive_from_unchanged():
    store(runs(QUIET, "quiet") + runs(noisy(30, noise=0.05), "wild"))
    wild, quiet = verdicts()
    assert (wild["verdict"], quiet["verdict"]) == ("inconclusive", "unchanged")
    assert quiet["detectable_percent"] < 2 and 15 < wild["detectable_percent"] < 30
    table = harness("check", "--markdown", "summary.md", "--junit", "junit.xml").stdout
    assert f"{wild['detectable_percent']:.1f}%" in table and "1 inconclusive, 1 unchanged" in table
    _, unsure, same = Path("summary.md").read_text().split("<summary>")
    assert "could have gone unseen" in unsure and "wild" in unsure and "wild" not in same
    cases = ET.parse("junit.xml").find("testsuite")
    assert [case[0].tag for case in cases] == ["skipped", "system-out"]
    assert cases[0][0].get("message").startswith("inconclusive: ")


@pytest.mark.parametrize("noise", [0.005, 0.03])
def test_a_drop_of_the_detectable_size_is_seen_and_one_of_half_is_not(noise):
    history = noisy(30, noise=noise)
    store(runs([*history, 100], "before"))
    line = verdict("before")
    for name, share, code in (("whole", 1, 3), ("half", 0.5, 0)):
        speed = line["speed"]["baseline"] * (1 - share * line["detectable_percent"] / 100)
        store(runs([*history, speed], name))
        verdict(name, code=code)


def test_the_numbers_of_a_row_agree():
    store(runs(noisy(30) + [90, 91, 89, 88.5]))
    line = verdict(code=3)
    speed = line["speed"]
    assert speed["change_percent"] == pytest.approx(100 * (88.5 / speed["baseline"] - 1), abs=0.001)
    assert line["change_percent"] == pytest.approx(100 * (89.62 / speed["baseline"] - 1), abs=0.01)
    row = harness("check", code=3).stdout.splitlines()[1].split()
    assert row[2:5] == [f"{speed['change_percent']:+.1f}%", "88.50", f"{speed['baseline']:.4g}"]


@pytest.mark.parametrize(("loss", "nights"), [(0.005, 20), (0.005, 200), (0.03, 15), (0.0005, 150)])
def test_a_steady_decline_from_the_first_night_is_a_regression(loss, nights):
    store(runs([speed * (1 - loss) ** index for index, speed in enumerate(noisy(nights))]))
    assert verdict(code=3)["speed"]["verdict"] == "regression"


def test_a_drop_soon_after_an_accepted_one_is_a_regression():
    store(runs([*QUIET, 90]))
    harness("history", "accept", "net", "--reason", "known")
    store(runs([90.2] + noisy(20, 80, 0.003), start=31))
    assert verdict(code=3)["since"]["position"] == 32


def usual(index):
    wobble = 1 + index % 3 / 100
    return {
        "stop_reason": "finished",
        "last_step": 1000,
        "target": {"metric": "loss", "value": 1, "reached": True, "seconds": 40 * wobble},
        "resources": {
            "wall_seconds": 60,
            "first_step_seconds": 10 * wobble,
            "cpu_seconds": 100 * wobble,
            "memory_growth_bytes_per_step": 0,
        },
    }


def store_with_newest(resources=(), target=(), **fields):
    records = [run | usual(index) for index, run in enumerate(runs(QUIET))]
    records[-1]["resources"].update(resources)
    records[-1]["target"].update(target)
    records[-1].update(fields)
    store(records)


@pytest.mark.parametrize(
    ("metric", "words", "newest"),
    [
        ("startup", "start-up takes", {"resources": {"first_step_seconds": 20, "wall_seconds": 70}}),
        ("cpu", "more CPU time", {"resources": {"cpu_seconds": 150}}),
        ("memory_growth", "memory grows", {"resources": {"memory_growth_bytes_per_step": 1e5}}),
        ("target", "to the target", {"target": {"seconds": 55}}),
        ("target", "was not reached", {"target": {"seconds": None, "reached": False}}),
        ("length", "after 100 steps of the usual 1000", {"last_step": 100}),
    ],
)
def test_other_metrics_regress(metric, words, newest):
    store_with_newest(**newest)
    line = verdict(code=3)
    regressed = [
        key for key, part in line.items() if isinstance(part, dict) and part.get("verdict") == "regression"
    ]
    assert regressed == [metric] == [line["since"]["metric"]]
    assert words in line["reason"] and line["suspect"]
    harness("history", "accept", "net", "--reason", "known")
    assert verdict()["verdict"] == "unchanged"


@pytest.mark.parametrize(
    "newest",
    [
        {"resources": {"first_step_seconds": 10.9}},
        {"resources": {"first_step_seconds": 1, "wall_seconds": 51}},
        {"resources": {"memory_growth_bytes_per_step": 1e4}},
        {"target": {"value": 0.5, "seconds": 55}},
        {"last_step": 100, "stop_reason": "precise"},
        {"last_step": 100, "config_hash": "shorter"},
        {"last_step": 800},
    ],
    ids=str,
)
def test_what_is_small_or_asked_for_is_no_regression(newest):
    store_with_newest(**newest)
    assert verdict()["verdict"] == "unchanged"


def test_a_target_that_was_never_reached_is_not_judged():
    missed = {"metric": "loss", "value": 1, "reached": False}
    store(runs(QUIET, target=missed, resources=lambda index: {"wall_seconds": 60 if index < 29 else 90}))
    assert verdict()["target"] is None


def test_the_least_change_of_a_time_is_an_option():
    store_with_newest(resources={"cpu_seconds": 150})
    assert verdict("--min-time-change", "60%")["verdict"] == "unchanged"


@pytest.mark.parametrize(("leaks_until", "expected"), [(10**6, 200_000), (20, 0)], ids=["a leak", "a cache"])
def test_a_run_records_memory_that_grows_to_its_end(leaks_until, expected):
    record = run_job(f"""
        import time
        kept = []
        for step in range(1, 301):
            kept.append(b"x" * (200_000 * (step < {leaks_until})))
            time.sleep(0.02)
            print(f"step {{step}} loss 1.5", flush=True)
    """)
    assert record["resources"]["memory_growth_bytes_per_step"] == pytest.approx(expected, abs=60_000)


@pytest.mark.parametrize(("steps", "batch", "code"), [(25, 256, 3), (250, 256, 0), (1000, 64, 0)])
def test_length_is_the_counted_samples_although_the_log_numbers_accumulated_batches(steps, batch, code):
    records = [run | usual(index) for index, run in enumerate(runs(QUIET))]
    for record in records:
        count, samples = (steps, batch) if record is records[-1] else (250, 256)
        record["steady"] = {"value": record["ips"], "unit": "samples/s", "count": count}
        record.update(work={"samples_per_step": samples}, last_step=count * samples // 64)
    store(records)
    (verdict,) = json_lines(harness("check", "--json", code=code).stdout)
    assert verdict["length"]["value"] == steps * batch
    assert verdict["length"]["baseline"] == pytest.approx(64000)
    assert ("after 6400 samples of the usual 64000" in verdict["reason"]) == bool(code)
