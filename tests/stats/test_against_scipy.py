"""The arithmetic of stats/, checked against SciPy."""

import itertools

import numpy as np
import pytest
from scipy import fft, optimize, signal, stats

from support.programs import BUILD, run

FREEDOMS = (1, 2, 3.5, 12, 200, 1e5)
FINAL_RISK = 0.025


def calculate(function, *numbers):
    output = run(BUILD / "tools/calculate", function, *(repr(float(x)) for x in np.ravel(numbers))).stdout
    return [float(word) for word in output.split()]


def test_distributions():
    points = np.array(list(itertools.product((-30, -6, -1.96, -0.01, 0, 0.7, 4), FREEDOMS)))
    assert calculate("cdf", points) == pytest.approx(stats.t.cdf(*points.T), rel=1e-8, abs=0)
    shares = (1e-9, 0.0005, 0.025, 0.4, 0.5, 0.975)
    points = np.array(list(itertools.product(shares, FREEDOMS)))
    assert calculate("quantile", points) == pytest.approx(stats.t.ppf(*points.T), rel=1e-6, abs=1e-9)
    assert calculate("quantile", [(p, np.inf) for p in shares]) == pytest.approx(stats.norm.ppf(shares))
    assert calculate("cdf", -8, np.inf) == pytest.approx([stats.norm.cdf(-8)], rel=1e-10, abs=0)


@pytest.mark.parametrize("count", [2, 3, 10, 501])
def test_descriptions(count):
    x = np.random.default_rng(count).lognormal(size=count).round(1)
    deviation = stats.median_abs_deviation(x, scale="normal")
    expected = [x.mean(), x.var(ddof=1), deviation, *np.quantile(x, [0.5, 0.1, 1])]
    assert calculate("describe", x) == pytest.approx(expected)


def test_interval_between_runs():
    speeds = [101.0, 99.2, 100.4, 98.9, 100.9]
    low, high = stats.t.interval(0.95, 4, np.mean(speeds), stats.sem(speeds))
    assert calculate("runs", speeds) == pytest.approx([np.mean(speeds), low, high], rel=1e-4)
    assert np.isnan(calculate("runs", 5)[1:]).all()


def test_ratio_of_two_log_normal_figures():
    top, bottom = stats.lognorm(0.03, scale=200), stats.lognorm(0.04, scale=50)
    quotient = stats.lognorm(0.05, scale=4)
    figures = [[d.median(), *d.interval(0.95)] for d in (top, bottom, quotient)]
    assert calculate("ratio", figures[:2]) == pytest.approx(figures[2])
    assert np.isnan(calculate("ratio", figures[0], [50, np.nan, np.nan])[1:]).all()


@pytest.mark.parametrize(("count", "correlation"), [(20, 0), (300, 0.5), (1000, 0.95)])
def test_error_of_a_correlated_mean(count, correlation):
    x = signal.lfilter([1], [1, -correlation], np.random.default_rng(1).normal(size=count))
    powers = fft.dct(x, norm="ortho")[1:33] ** 2
    lags = np.arange(1, count)
    weights, errors = [], []
    for rho in np.exp(-(2.0 ** np.arange(13)) / count):
        _, response = signal.freqz([1], [1, -rho], np.pi * lags[: len(powers)] / count)
        spectrum = np.abs(response) ** 2
        scale = np.mean(powers / spectrum)
        weights.append(np.prod(scale * spectrum) ** -0.5)
        errors.append(
            np.sqrt(scale / (1 - rho**2) * (1 + 2 * np.sum((1 - lags / count) * rho**lags)) / count)
        )

    def excess_tail(width):
        return np.average(stats.t.sf(width / np.array(errors), len(powers)), weights=weights) - 0.025

    assert calculate("mean_error", x) == pytest.approx([optimize.brentq(excess_tail, 0, 100)], rel=2e-3)


def test_few_pairs_get_students_interval():
    seconds = np.random.default_rng(1).lognormal(0, 0.02, size=(6, 2)) * [1, 1.1]
    logs = np.log(seconds[:, 0] / seconds[:, 1])
    interval = stats.t.interval(1 - FINAL_RISK, 5, logs.mean(), stats.sem(logs))
    found = calculate("paired", seconds)
    assert found[:3] == pytest.approx(np.expm1([logs.mean(), *interval]))
    assert found[3] == pytest.approx(seconds[:, 0].sum() / seconds[:, 1].sum() - 1)


@pytest.mark.parametrize("count", [12, 25, 38, 200])
def test_many_pairs_get_at_least_the_sign_tests_interval(count):
    # Alternating about the median, the signs show no correlation that would widen the interval.
    changes = np.ravel([(-size, size) for size in np.linspace(0.001, 0.05, count)])[:count]
    value, low, high = calculate("paired", [(1 + change, 1) for change in changes])[:3]
    below = int(np.sum(changes < low - 1e-9))
    assert value == pytest.approx(np.median(changes), abs=1e-5)
    assert below == np.sum(changes > high + 1e-9)
    assert stats.binom.cdf(below, count, 0.5) <= FINAL_RISK / 2 < stats.binom.cdf(below + 2, count, 0.5)
