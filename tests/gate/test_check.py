"""The verdicts of `check`, on imported histories."""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from support.histories import exported, night, noisy, runs, store, verdict, verdicts
from support.jobs import run_job
from support.programs import harness

QUIET = noisy(30)
AWKWARD = '=<script>"a",b|*c*\nd\x1b[31m'


@pytest.mark.parametrize(
    ("speeds", "expected", "code", "change", "points"),
    [
        (QUIET + [100.4], "unchanged", 0, 0, []),
        (QUIET + [93], "regression", 3, -7, []),
        (QUIET + [108], "improvement", 0, 8, []),
        (QUIET + [0], "failed", 1, None, []),
        (QUIET[:4] + [50], "too_few", 0, None, []),
        (QUIET[:4] + [50, 50], "regression", 3, -50, None),
        (QUIET[:3] + noisy(40, 80, seed=2), "regression", 3, -20, None),
        (QUIET[:2] + noisy(6, 50, seed=2), "regression", 3, -50, None),
        ([150] + QUIET, "unchanged", 0, 0, []),
        ([50, 50] + QUIET, "unchanged", 0, 0, []),
        (QUIET + noisy(4, 200, seed=2) + noisy(20, 150, seed=3), "regression", 3, -25, [30, 34]),
        (QUIET + noisy(5, 200, seed=2) + noisy(20, 100, seed=3), "regression", 3, -50, [30, 35]),
        (QUIET[:5] + [70], "regression", 3, -30, []),
        (QUIET + noisy(200, 94, seed=2), "regression", 3, -6, [30]),
        (QUIET + noisy(20, 94, seed=2) + [100], "unchanged", 0, 0, [30]),
        (QUIET + noisy(20, 80, seed=2) + noisy(20, 90, seed=3), "regression", 3, -10, [30, 50]),
        (QUIET + noisy(20, 94, seed=2) + [50], "regression", 3, -50, [30]),
        (QUIET + noisy(8, 90, seed=2) + noisy(8, seed=3) + [93], "regression", 3, -7, [30, 38]),
        (QUIET + noisy(20, 120, seed=2), "unchanged", 0, 0, [30]),
        (QUIET + noisy(8, 120, seed=2) + [110], "regression", 3, -8, [30]),
        (QUIET + [115, 116, 115, 100], "unchanged", 0, 0, None),
        (QUIET + [60, 100], "unchanged", 0, 0, []),
        (QUIET[:10] + [60] + QUIET[10:] + [93], "regression", 3, -7, []),
        (QUIET[:10] + [0, 0] + QUIET[10:] + noisy(9, 90), "regression", 3, -10, [32]),
        ([100] * 30 + [99.5], "unchanged", 0, 0, []),
        ([100] * 30 + [98], "regression", 3, -2, []),
        (noisy(30, noise=0.08) + [90], "inconclusive", 0, -10, []),
        ([speed * (1 - 0.001 * index) for index, speed in enumerate(noisy(100))], "regression", 3, -6, None),
    ],
)
def test_speed(speeds, expected, code, change, points):
    store(runs(speeds))
    line = verdict(code=code)
    assert (line["name"], line["verdict"]) == ("net", expected)
    assert line["change_percent"] == pytest.approx(change, abs=2.5)
    assert points is None or line["change_points"] == points


def test_thresholds_are_options():
    store(runs([100] * 30 + [97]))
    assert verdict("--min-change", "5%")["verdict"] == "unchanged"
    assert verdict(code=3)["suspect"]


def test_a_change_names_its_commits_and_environment():
    store(
        runs(
            QUIET + noisy(5, 90),
            model_commit=lambda index: f"c{index}",
            config_hash=lambda index: "old" if index < 30 else "new",
            environment=lambda index: {
                "driver": "535" if index < 30 else "550",
                "variables": {"A": "1"} if index < 30 else {},
            },
        )
    )
    line = verdict(code=3)
    for place in (line["since"], *line["changes"]):
        assert (place["position"], place["commit_before"], place["commit_after"]) == (30, "c29", "c30")
        assert place["environment"] == [
            "config_hash: old -> new",
            "driver: 535 -> 550",
            "variables.A: 1 -> (none)",
        ]
    assert line["config_changed"] and not line["suspect"]
    assert "c29..c30" in harness("history", "show", "net").stdout


@pytest.mark.parametrize("low_nights", [1, 2, 12])
def test_accept_makes_the_new_level_the_norm(low_nights):
    store(runs(QUIET + noisy(low_nights, 90, seed=2)))
    assert "--reason" in harness("history", "accept", "net", code=2).stderr
    harness("history", "accept", "net", "--reason", "safer loader")
    assert verdict()["reason"] == "accepted: safer loader"
    store(runs([90.3], start=50))
    assert verdict()["verdict"] == ("unchanged" if low_nights == 12 else "inconclusive")
    store(runs([82], start=51))
    assert verdict(code=3)["speed"]["baseline"] == pytest.approx(90, abs=1.5)
    harness("history", "accept", "net", "--undo")
    assert verdict(code=3)["speed"]["baseline"] == pytest.approx(100, abs=1)


def test_accept_by_pattern_takes_only_the_alarms():
    store(runs(QUIET + [80], "a") + runs(QUIET + [100], "b") + runs(QUIET + [0], "c"))
    harness("history", "accept", "*", "--reason", "known")
    assert [record["name"] for record in exported() if "accepted" in record] == ["a", "c"]
    assert [line["name"] for line in verdicts() if line["retired"]] == ["c"]


def test_ignore_drops_a_run():
    store(runs(QUIET + [70]))
    run_id = verdict(code=3)["run_id"]
    harness("history", "ignore", run_id[:8], "--reason", "a backup ran")
    assert verdict()["verdict"] == "unchanged"
    assert "ignored: a backup ran" in harness("history", "show", "net").stdout
    harness("history", "ignore", "net", "--undo")
    assert verdict(code=3)["run_id"] == run_id
    assert "did you mean 'net'" in harness("history", "ignore", "nett", "--reason", "x", code=2).stderr


@pytest.mark.parametrize("fields", [{"altered": True}, {"status": "failed", "stop_reason": "interrupted"}])
def test_altered_and_interrupted_runs_are_passed_over(fields):
    store(runs(QUIET) + runs([50] * 20, start=30, **fields))
    assert verdict()["verdict"] == "unchanged"
    store(runs([90], start=50))
    assert verdict(code=3)["change_percent"] == pytest.approx(-10, abs=1)


@pytest.mark.parametrize(
    ("again", "expected", "code"), [(100.5, "unchanged", 0), (95.9, "regression", 3), (0, "failed", 1)]
)
def test_a_rerun_decides_a_suspect(again, expected, code):
    store(runs(QUIET + [93]))
    suspect = verdict(code=3)
    assert suspect["suspect"]
    store(runs([again], started_at=night(30.01), rerun_of=suspect["run_id"]))
    line = verdict(code=code)
    assert (line["verdict"], line["suspect"]) == (expected, False)


def test_a_familiar_dip_waits_for_a_second_look():
    speeds = noisy(40)
    speeds[9], speeds[21], speeds[33] = 89, 91, 88
    store(runs(speeds + [90]))
    line = verdict()
    assert (line["verdict"], line["suspect"]) == ("inconclusive", True)
    store(runs([90.5], start=41))
    assert verdict(code=3)["since"]["position"] == 40


def test_the_repeats_of_a_session_are_one_night():
    store(runs(noisy(10, noise=0.001), session="one") + runs([97], start=10))
    assert verdict()["verdict"] == "too_few"


def test_steady_and_ips_are_never_mixed():
    steady = {"value": 200, "unit": "samples/s"}
    store(
        runs([100] * 9 + [80], "all", steady=steady)
        + runs([100] * 9, "some")
        + runs([100], "some", 9, steady=steady)
    )
    assert [(line["field"], line["verdict"]) for line in verdicts()] == [
        ("steady.value", "unchanged"),
        ("ips", "unchanged"),
    ]


def test_units():
    store(runs(QUIET, "spelt", speed_unit="images/s") + runs([100], "spelt", 30))
    store(runs(QUIET, "other") + runs([3], "other", 30, speed_unit="steps/s"))
    store(runs(QUIET + [120], "time", speed_unit="s/epoch"))
    store(runs(QUIET + [120], "seconds", speed_unit="sec/step"))
    store(runs(QUIET, "tokens", speed_unit="tokens/sec") + runs([80], "tokens", 30, speed_unit="tokens/s"))
    assert {line["name"]: line["verdict"] for line in verdicts(code=3)} == {
        "seconds": "regression",
        "tokens": "regression",
        "spelt": "unchanged",
        "other": "too_few",
        "time": "regression",
    }


@pytest.mark.parametrize(
    ("metric", "fields"),
    [
        ("memory", {"resources": lambda index: {"peak_memory_bytes": 1e9 if index < 28 else 1.2e9}}),
        (
            "gpu_memory",
            {"resources": lambda index: {"gpu": {"peak_memory_bytes": 1e9 if index < 28 else 1.2e9}}},
        ),
        ("loss", {"last_step": 100, "last_loss": lambda index: 2 if index < 28 else 2.4}),
    ],
)
def test_memory_and_loss(metric, fields):
    store(runs(QUIET, **fields))
    line = verdict(code=3)
    assert (line["verdict"], line["since"]["metric"], line["speed"]["verdict"]) == (
        "regression",
        metric,
        "unchanged",
    )
    assert line[metric]["change_percent"] == pytest.approx(20)


def test_a_loss_at_another_step_is_not_compared():
    store(runs(QUIET, last_step=100, last_loss=2) + runs([100], start=30, last_step=20, last_loss=4))
    assert verdict()["loss"]["verdict"] == "too_few"


def test_hardware_splits_a_series_and_a_host_does_not():
    store(runs(QUIET, device={"name": "A100"}, environment=lambda index: {"host": f"h{index}"}))
    store(runs([50], start=30, device={"name": "T4"}))
    assert {line["hardware"]: line["verdict"] for line in verdicts()} == {
        "A100": "unchanged",
        "T4": "too_few",
    }


def test_a_failure_before_the_device_is_known_stays_in_its_series():
    store(runs([0]) + runs(QUIET, start=1, device={"name": "A100"}) + runs([0], start=31))
    assert verdict(code=1)["runs"] == 32


def test_a_pull_request_is_judged_against_its_base():
    store(runs(QUIET + noisy(3, 90), model_branch="main"))
    store(runs([90], start=33, model_branch="innocent", base_branch="main"))
    store(runs([80], start=33, model_branch="guilty", base_branch="main"))
    store(runs([80], start=33, model_branch="local"))
    assert verdict("--branch", "innocent")["verdict"] == "unchanged"
    assert verdict("--branch", "guilty", code=3)["change_percent"] == pytest.approx(-11, abs=1.5)
    assert verdict("--branch", "local")["verdict"] == "too_few"
    assert "--base main" in verdict("--branch", "local")["notes"][0]
    assert verdict("--branch", "local", "--base", "main", code=3)["base_branch"] == "main"

    store(runs([100], start=34, model_branch="main"))
    assert [line["branch"] for line in verdicts() if line["retired"]] == ["guilty", "innocent"]


def test_a_benchmark_that_stopped_is_pointed_out():
    store(runs(QUIET, "going") + runs(QUIET[:20], "stopped"))
    assert [line["name"] for line in verdicts() if line["stale"]] == ["stopped"]
    table = harness("check", "--junit", "report.xml").stdout
    assert "unchanged (stopped)" in table and "2 unchanged; 1 stopped running" in table
    suite = ET.parse("report.xml").find("testsuite")
    assert (suite.get("skipped"), [case[0].tag for case in suite]) == ("1", ["system-out", "skipped"])


def test_text_stays_text_in_every_output():
    failure = {"cause": "oom", "text": AWKWARD}
    store(
        runs(QUIET + [80], AWKWARD)
        + runs([0], "broken", 30, status="failed", failure=failure)
        + runs(QUIET + [100], "fine")
        + runs([1], "young", 30)
    )
    table = harness("check", "--markdown", "out/summary.md", "--junit", "out/report.xml", code=1).stdout
    markdown = Path("out/summary.md").read_text()
    assert "\x1b" not in table + markdown and "<script>" not in markdown
    assert "4 series: 1 failed, 1 regressed, 1 with too few nights, 1 unchanged" in table
    suite = ET.parse("out/report.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "2", "1"]
    assert [case[0].tag for case in suite] == ["failure", "failure", "skipped", "system-out"]
    assert suite[1].get("name") == AWKWARD.replace("\x1b", "\ufffd")


def test_markdown_fits_a_comment_and_adds_to_a_job_summary():
    store([record for index in range(600) for record in runs([0], f"{index:0100}")])
    Path("summary").write_text("before\n")
    harness("check", "--markdown", "summary", env={"GITHUB_STEP_SUMMARY": "summary"}, code=1)
    text = Path("summary").read_text()
    assert text.startswith("before\n###") and len(text) < 65536 and "more series are left out" in text


def test_nothing_to_judge_is_an_error():
    assert "no history yet" in harness("check", code=2).stderr
    store(runs(QUIET, "resnet"))
    assert "did you mean 'resnet'" in harness("check", "resent", code=2).stderr


def test_real_runs_reach_the_gate():
    def run(ips, **variables):
        run_job(f"steps(40, {ips})", env={"model_branch": "main"} | variables)

    for ips in QUIET[:7]:
        run(ips)
    assert verdict("m")["verdict"] == "inconclusive"
    run(80, model_branch="fix", GITHUB_BASE_REF="main")
    line = verdict("--branch", "fix", code=3)
    assert (line["field"], line["base_branch"], line["loss"]["step"]) == ("steady.value", "main", 40)
    harness("history", "accept", "m", "--reason", "worth it")
    assert verdict("--branch", "fix")["reason"] == "accepted: worth it"


@pytest.mark.parametrize(("speeds", "code"), [(QUIET + [80], 3), ([0], 1)])
def test_runs_on_another_device_do_not_silence_an_alarm(speeds, code):
    store(runs(speeds, device={"name": "A100"}) + runs(QUIET, start=40, device={"name": "H100"}))
    assert not any(line["retired"] for line in verdicts(code=code))
    harness("history", "accept", "net", "--reason", "the machine is gone")
    assert [line["hardware"] for line in verdicts() if line["retired"]] == ["A100"]


def test_old_records_with_no_device_give_way_to_those_of_today():
    store(runs(QUIET + [0]) + runs(QUIET, start=40, device={"name": "H100"}))
    assert [line["verdict"] for line in verdicts() if line["retired"]] == ["failed"]


def test_a_deep_drop_that_a_short_history_cannot_prove_is_pointed_out():
    store(runs([100, 112, 90, 108, 92, 55]) + runs([100] * 6, "fine"))
    table = harness("check").stdout
    assert "inconclusive (may be worse)" in table and "it looks slower, but that is not proven" in table
    assert table.endswith("1 unchanged; 1 may be worse\n")
    store(runs([54, 56], start=6))
    assert verdict("net", code=3)["since"]["position"] == 5


def test_nights_that_drift_do_not_excuse_a_halving():
    store(runs([98.0, 99.7, 99.9, 101.3, 100.4, 98.6, 99.5, 100.0, 49.8, 49.9, 50.4, 49.6, 49.0, 50.1]))
    assert verdict(code=3)["change_percent"] == pytest.approx(-50, abs=1)


def test_a_doubt_about_memory_is_not_told_as_one_about_speed():
    sizes = noisy(41, 1e9)
    sizes[9], sizes[21], sizes[33], sizes[40] = 1.2e9, 1.21e9, 1.19e9, 1.2e9
    store(runs(noisy(41), resources=lambda index: {"peak_memory_bytes": sizes[index]}))
    line = verdict()
    assert line["suspect"] and "more memory than" in line["reason"] and "slower" not in line["reason"]


def test_a_weekly_benchmark_with_repeats_has_not_stopped():
    weeks = [
        runs(
            [100] * 12,
            "weekly",
            100 * week,
            started_at=night(7 * week),
            session=f"week{week}",
            last_step=lambda index: index,
        )
        for week in range(4)
    ]
    store(runs(QUIET[:28], "nightly") + sum(weeks, []))
    assert not any(line["stale"] for line in verdicts())


def test_accept_retires_a_benchmark_that_stopped_until_it_runs_again():
    store(runs(QUIET, "going") + runs(QUIET[:20], "stopped"))
    assert "'history accept' retires it" in harness("check").stdout
    harness("history", "accept", "stopped", "--reason", "removed")
    assert harness("check").stdout.endswith("2 series: 1 unchanged, 1 retired\n")
    store(runs([100], "stopped", 30))
    assert not any(line["retired"] for line in verdicts())
