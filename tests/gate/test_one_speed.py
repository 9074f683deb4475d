"""Every command means the same by a run's speed, whatever its unit, scope, method and repeats."""

import json

import pytest

from support.histories import noisy, runs, store, verdict, write_records
from support.programs import harness, json_lines

QUIET = noisy(22, noise=0.003)


def measured(values, start=0, ips=None, unit="samples/s", **steady):
    """Our own records. Their ips is a copy of the steady speed, unless TIPC's arithmetic gave another."""
    return [
        record | {"ips": ips or value, "speed_unit": "images/s" if ips else unit}
        for night, value in enumerate(values, start)
        for record in runs([value], start=night, steady={"value": value, "unit": unit, **steady})
    ]


def export(name):
    return json.loads(harness("history", "export", "--format", name).stdout)


@pytest.mark.parametrize(
    "unit",
    [
        *["seconds/step", "Sec/Iter", "s / batch", "msec/it", "us/token", "µs/sample", "ns/op", "min/epoch"],
        *[
            "hours/epoch",
            "ms",
            "seconds",
            "seconds per step",
            "ms_per_batch",
            "step time (ms)",
            "s/1000 steps",
        ],
    ],
)
def test_a_longer_time_is_a_regression(unit):
    store(runs([*QUIET, 130], speed_unit=unit))
    assert verdict(code=3)["change_percent"] == pytest.approx(-23, abs=0.5)


@pytest.mark.parametrize(
    "unit", ["ips", "Mpx/s", "samples per second", "tokens/s/GPU", "steps/min", "score", ""]
)
def test_a_higher_rate_is_an_improvement(unit):
    store(runs([*QUIET, 130], speed_unit=unit))
    assert (verdict()["verdict"], verdict()["unit"]) == ("improvement", unit or None)


@pytest.mark.parametrize(
    ("before", "after", "half_as_fast"),
    [
        ("images/s", "samples/s", 50),
        ("ms/step", "s/step", 0.2),
        ("ms/step", "it/s", 5),
        ("samples/s", "images/min", 3000),
        ("samples/s", "ms/image", 20),
        ("Widgets/sec", "widgets/s", 50),
    ],
)
def test_units_of_the_same_work_are_converted(before, after, half_as_fast):
    records = runs([100] * 9, speed_unit=before) + runs([half_as_fast], start=9, speed_unit=after)
    store(records)
    assert verdict(code=3)["change_percent"] == pytest.approx(-50)
    rows = json_lines(harness("compare", "--json", write_records("two", records[-2:])).stdout)
    assert rows[1]["speedup"] == pytest.approx(0.5)


@pytest.mark.parametrize("unit", ["tokens/s", "widgets/s", "s/epoch", "samples/s/GPU", "k samples/s"])
def test_units_of_other_work_are_never_divided(unit):
    records = runs(QUIET) + runs([10], start=22, speed_unit=unit)
    store(records)
    assert (verdict()["verdict"], verdict()["change_percent"]) == ("too_few", None)
    assert verdict()["notes"] == [f"runs left out for having no speed in {unit}: 22"]
    rows = json_lines(harness("compare", "--json", write_records("two", records[-2:])).stdout)
    assert rows[1]["speedup"] is None


def test_a_record_with_no_unit_has_that_of_its_series():
    store(runs(QUIET, speed_unit="s/step") + runs([130], start=22, speed_unit=None))
    assert verdict(code=3)["unit"] == "s/step"


@pytest.mark.parametrize("old", [[0], [11], [23], [24], [0, 24], range(0, 22, 2), range(16)], ids=str)
def test_old_records_never_hide_what_the_new_ones_show(old):
    records = measured([*QUIET, 70, 70, 70], ips=100)
    store([record | {"steady": None} if night in old else record for night, record in enumerate(records)])
    line = verdict(code=3)
    assert (line["field"], line["since"]["position"]) == ("steady.value", 22)
    assert any("only an ips" in note for note in line["notes"]) == (24 in old)
    harness("history", "accept", "net", "--reason", "known")
    assert verdict()["verdict"] == "unchanged"


@pytest.mark.parametrize("nights", [1, 4, 30])
def test_a_drop_between_old_and_new_records_shows_in_what_they_share(nights):
    store(runs(QUIET) + measured([200] * nights, 22, ips=80))
    line = verdict(code=3)
    assert (line["field"], line["since"]["position"]) == ("ips", 22)


@pytest.mark.parametrize("nights", [1, 5, 6, 30])
def test_old_and_new_records_that_agree_are_unchanged(nights):
    store(runs([100] * 5) + measured([60] * nights, 5, ips=100))
    assert verdict()["verdict"] == "unchanged"


def test_an_old_record_does_not_let_ips_overrule_the_steady_speed():
    store(runs([100]) + measured(QUIET, 1, ips=100) + measured([100], 23, ips=70))
    assert (verdict()["verdict"], verdict()["field"]) == ("unchanged", "steady.value")


def test_a_pull_request_is_judged_by_what_it_shares_with_its_base():
    base = runs([100]) + measured(QUIET, 1, ips=100)
    branch = {"model_branch": "fix", "base_branch": "main"}
    store([run | {"model_branch": "main"} for run in base] + [measured([70], 23, ips=100)[0] | branch])
    assert verdict("--branch", "fix", code=3)["field"] == "steady.value"


@pytest.mark.parametrize(("each", "expected"), [(100, "unchanged"), (70, "regression")])
@pytest.mark.parametrize("totals_first", [True, False])
def test_totals_and_speeds_per_card_are_compared_over_the_same_cards(totals_first, each, expected):
    totals, per_card = {"scope": "global", "cards": 8}, {"scope": "per_card"}
    if totals_first:
        store(measured([800] * 9, **totals) + measured([each], 9, **per_card))
    else:
        store(measured([100] * 9, **per_card) + measured([8 * each], 9, **totals))
    line = verdict(code=3 if expected == "regression" else 0)
    assert (line["verdict"], line["speed"]["value"], line["per_card"]) == (expected, 8 * each, False)
    assert export("bencher")["net"]["throughput"]["value"] == 8 * each


def test_tipc_totals_meet_a_speed_per_card_through_their_device_num():
    store(runs([800] * 9, device_num="N1C8") + measured([100], 9, scope="per_card"))
    assert verdict()["change_percent"] == 0


def test_without_any_number_of_cards_a_total_is_not_compared_with_one_card():
    store(measured([800] * 9, scope="global") + measured([100], 9, scope="per_card"))
    assert (verdict()["verdict"], verdict()["per_card"]) == ("too_few", True)
    assert "samples/s per card" in harness("history", "list").stdout


def repeats():
    means = [{"value": 90}, {"value": 95, "low": 50, "high": 180}, {"value": 110, "low": 60, "high": 200}]
    return [
        run | {"session": "s", "repeat": mean, "run_id": f"repeat{index}"}
        for index, (run, mean) in enumerate(
            zip(measured([90, 100, 140], low=1, high=999), means, strict=True)
        )
    ]


def figures_everywhere():
    return [
        verdict()["speed"]["value"],
        json_lines(harness("history", "list", "--json").stdout)[0]["speed"],
        export("bencher")["net"]["throughput"]["value"],
        export("github-action-benchmark")[0]["value"],
    ]


@pytest.mark.parametrize("stored", [slice(None), slice(2, None)], ids=["all", "the last alone"])
def test_repeats_count_as_their_mean(stored):
    store(repeats()[stored])
    assert figures_everywhere() == pytest.approx([110] * 4)
    assert 50 < export("bencher")["net"]["throughput"]["lower_value"] < 70


def test_an_ignored_repeat_leaves_the_mean():
    store(repeats())
    harness("history", "ignore", "repeat0", "--reason", "a backup ran")
    assert figures_everywhere() == pytest.approx([120] * 4)


def test_repeats_of_ips_alone_count_as_their_mean():
    store(runs([90, 100, 140], session="s"))
    assert figures_everywhere() == pytest.approx([110] * 4)


def test_a_time_is_exported_as_work_a_second():
    store(runs([250], speed_unit="msec/iter"))
    assert export("github-action-benchmark") == [{"name": "net", "unit": "step/s", "value": 4}]
