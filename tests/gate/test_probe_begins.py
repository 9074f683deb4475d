"""A series in which some runs have the probe's count and others only their log."""

import pytest

from support.histories import noisy, runs, store, verdict, write_records
from support.programs import harness, json_lines

QUIET = noisy(12, noise=0.003)


class Job:
    """Its log gives `factor` times the steps a second, in `unit`. `shared` is what the record of a probed run
    has in common with the others."""

    def __init__(self, unit, factor, counted_unit, shared):
        self.unit, self.factor, self.counted_unit, self.shared = unit, factor, counted_unit, shared
        self.night = 0

    def nights(self, step_rates, batch=None):
        """With a batch the probe counts."""
        records = []
        for rate in step_rates:
            steady = logged = {"value": rate * self.factor, "unit": self.unit, "scope": "per_card"}
            if batch:
                steady = {"value": rate * batch, "unit": self.counted_unit, "source": "probe", "cards": 2}
                steady |= {"steps_per_second": rate, "logged": logged if self.shared == "logged" else None}
            readings = {
                "mean": rate * self.factor * 0.9 if self.shared == "readings" else None,
                "unit": self.unit,
            }
            records += runs(
                [steady["value"]],
                start=self.night,
                speed_unit=steady["unit"],
                steady=steady,
                readings=readings,
            )
            self.night += 1
        store(records)
        return records


@pytest.fixture(
    params=[
        ("samples/s", 4, "samples/s", "logged"),
        ("samples/s", 32, "samples/s", "readings"),
        ("steps/s", 4, "tokens/s", "logged"),
        ("steps/s", 1, "samples/s", "steps"),
    ],
    ids=str,
)
def job(request, isolated):
    job = Job(*request.param)
    job.before = job.nights(QUIET)
    return job


def test_the_series_goes_on_through_the_probe_and_a_night_without_it(job):
    for batch in (16, 16, None, 16):
        job.nights([100], batch)
        line = verdict()
        assert (line["verdict"], line["unit"], line["change_points"]) == ("unchanged", job.counted_unit, [])
        assert line["speed"]["baseline"] == pytest.approx(1600, rel=0.01)
        assert line["speed"]["baseline_nights"] == job.night - 1


@pytest.mark.parametrize(("earlier", "batch"), [(0, 16), (1, 16), (3, 16), (1, None)])
def test_a_slowdown_is_caught_on_any_of_those_nights(job, earlier, batch):
    job.nights([100] * earlier, 16)
    job.nights([90], batch)
    assert verdict(code=3)["change_percent"] == pytest.approx(-10, abs=0.5)


@pytest.mark.parametrize("earlier", [1, 8])
def test_half_the_batch_in_two_thirds_of_the_time_is_a_regression(job, earlier):
    job.nights([100] * earlier, 16)
    for batch in (8, None, 8, 8, 8, 8, 8):
        job.nights([150], batch)
        assert verdict(code=3)["change_percent"] == pytest.approx(-25, abs=0.5)


@pytest.mark.parametrize(("earlier", "batch"), [(0, 8), (2, None)])
def test_faster_steps_of_unknown_work_are_no_improvement(job, earlier, batch):
    job.nights([100] * earlier, 16)
    job.nights([150], batch)
    line = verdict()
    assert line["verdict"] == "inconclusive" and "may have shrunk" in line["reason"]


def test_the_probe_may_change_its_unit(job):
    job.nights([100] * 2, 16)
    job.counted_unit = "tokens/s" if job.counted_unit == "samples/s" else "samples/s"
    job.nights([90], 512)
    assert verdict(code=3)["change_percent"] == pytest.approx(-10, abs=0.5)


def test_a_count_that_was_off_on_its_first_night_raises_no_alarm_on_the_second():
    job = Job("samples/s", 4, "samples/s", "logged")
    job.nights([100] * 12)
    job.nights([100], 16.5)
    job.nights([100], 16)
    assert verdict()["verdict"] == "unchanged"


@pytest.mark.parametrize(("before", "changes"), [(None, []), ({"torch": "1"}, ["packages.torch: 1 -> 2"])])
def test_packages_that_were_unknown_have_not_changed(before, changes):
    store(runs(QUIET, environment={"packages": before}))
    store(runs([80], start=12, environment={"packages": {"torch": "2"}}))
    assert verdict(code=3)["since"]["environment"] == changes


def test_compare_does_not_divide_a_count_by_a_log():
    job = Job("samples/s", 4, "samples/s", "logged")
    two = write_records("two", job.nights([100]) + job.nights([100], 16))
    assert json_lines(harness("compare", "--json", two).stdout)[1]["speedup"] == pytest.approx(1)
