"""Uploads to a real Pushgateway and a real InfluxDB, with the values read back."""

import json
import urllib.parse

import pytest

from support.programs import require_tool
from support.servers import HOST, Daemon, dying_midway, fetch, reserved_port
from support.uploads import HOSTILE, MIDNIGHT, hostile_record, make_record, store, upload

INFLUXDB_CONFIG = """
reporting-enabled = false
bind-address = "{host}:{admin_port}"
[meta]
dir = "meta"
[data]
dir = "data"
wal-dir = "wal"
[monitor]
store-enabled = false
[http]
bind-address = "{host}:{port}"
"""


@pytest.fixture
def gateway(tmp_path_factory):
    program = require_tool("prometheus-pushgateway")
    with reserved_port() as port:
        argv = [program, f"--web.listen-address={HOST}:{port}", "--persistence.file="]
        with Daemon(argv, port, tmp_path_factory.mktemp("gateway"), "/-/ready") as daemon:
            yield daemon


@pytest.fixture
def influxdb(tmp_path_factory):
    program, folder = require_tool("influxd"), tmp_path_factory.mktemp("influxdb")
    with reserved_port() as port, reserved_port() as admin_port:
        (folder / "config").write_text(INFLUXDB_CONFIG.format(host=HOST, port=port, admin_port=admin_port))
        with Daemon([program, "-config", "config"], port, folder, "/ping") as daemon:
            ask(daemon, "CREATE DATABASE nightly")
            yield daemon


def gauges(gateway, name):
    """The labels and value of each sample of a gauge."""
    groups = json.loads(fetch(f"{gateway.url}/api/v1/metrics"))["data"]
    samples = [s for group in groups for s in group.get(f"benchmark_train_{name}", {}).get("metrics", [])]
    return [(sample["labels"], float(sample["value"])) for sample in samples]


def speeds(gateway):
    return sorted(
        (labels["benchmark"], labels["hardware"], value) for labels, value in gauges(gateway, "ips")
    )


def ask(influxdb, query):
    form = urllib.parse.urlencode({"db": "nightly", "epoch": "ms", "q": query}).encode()
    (result,) = json.loads(fetch(f"{influxdb.url}/query", "POST", form))["results"]
    assert "error" not in result
    return [
        dict(zip(s["columns"], row, strict=True)) for s in result.get("series", []) for row in s["values"]
    ]


def points(influxdb):
    return ask(influxdb, "SELECT * FROM benchmark_train")


def test_the_gateway_shows_the_newest_run_of_each_series(gateway):
    gpu = {"type": "gpu", "name": "A100", "count": 1}
    store(make_record(1), make_record(2), make_record(3, device=gpu), make_record(4, altered=True))
    url = f"pushgateway://{HOST}:{gateway.port}"
    assert upload(url).outcome == (2, 0)
    store(make_record(0))
    assert upload(url).outcome == (0, 0)
    assert speeds(gateway) == [("resnet", "A100", 103.5), ("resnet", "Test CPU", 102.5)]
    assert sorted(value for _, value in gauges(gateway, "started_at_seconds")) == [
        MIDNIGHT + 86400 * night for night in (2, 3)
    ]
    assert {(labels["metric"], value) for labels, value in gauges(gateway, "metric")} == {("accuracy", 0.875)}

    store(make_record(5, status="failed", ips=0, device=gpu))
    upload(url)
    assert [(labels["hardware"], value) for labels, value in gauges(gateway, "steady")] == [
        ("Test CPU", 102.5)
    ]
    assert sorted(value for _, value in gauges(gateway, "failed")) == [0, 1]


def test_the_gateway_shows_the_mean_of_repeats(gateway):
    store(make_record(0, repeat={"value": 95, "low": 80, "high": 112}))
    upload(f"pushgateway://{HOST}:{gateway.port}")
    assert [gauges(gateway, name)[0][1] for name in ("steady", "steady_low", "ips")] == [95, 80, 100.5]


def test_the_gateway_keeps_hostile_and_empty_text(gateway):
    store(hostile_record(0), make_record(1, device=None, model_branch=None))
    upload(f"{gateway.url}/metrics/job/night/team/vision", "--target=pushgateway")
    assert speeds(gateway) == [(HOSTILE, "Test CPU", 0), ("resnet", "", 101.5)]
    (labels,) = [labels for labels, _ in gauges(gateway, "info") if labels["status"] == "failed"]
    assert (labels["job"], labels["team"]) == ("night", "vision")
    assert labels["branch"] == labels["model_name"] == HOSTILE and labels["failure_text"].startswith(HOSTILE)


def test_a_gateway_killed_midway_gets_the_rest(gateway):
    store(*(make_record(night, f"model{night}") for night in range(3)))
    with dying_midway(gateway, lambda request: b"model1" in request.body) as front:
        assert upload(f"pushgateway+{front.url}", "--net-attempts=1", code=4).outcome == (1, 2)
        gateway.start()
        assert upload(f"pushgateway+{front.url}").outcome == (2, 0)
    assert [name for name, _, _ in speeds(gateway)] == ["model1", "model2"]


def test_influxdb_gets_each_run_at_its_own_time(influxdb):
    store(make_record(0), make_record(1), make_record(1, run_id="twin", ips=7), hostile_record(2))
    assert upload(f"influxdb://{HOST}:{influxdb.port}/nightly").outcome == (4, 0)
    first, *twins, hostile = points(influxdb)
    wanted = {"time": MIDNIGHT * 1000, "benchmark": "resnet", "hardware": "Test CPU", "branch": "main"}
    wanted |= {
        "ips": 100.5,
        "steady_low": 99,
        "metric_accuracy": 0.875,
        "model_commit": "commit0",
        "failed": 0,
    }
    assert first.items() >= wanted.items()
    assert sorted(point["ips"] for point in twins) == [7, 101.5]

    as_string = HOSTILE.replace("\n", "%0A").replace("\r", "%0D").replace("\t", "%09")
    as_tag = as_string.replace("\\", "%5C")
    assert (hostile["benchmark"], hostile["branch"], hostile["run_id"]) == (as_tag, as_tag, as_string)
    assert (hostile["failed"], hostile["ips"], hostile["steady"]) == (1, 0, None)
    assert hostile["metric_" + as_tag.replace('"', "%22")] == 1


def test_influxdb_tells_a_pull_request_from_the_branch_of_the_same_name(influxdb):
    store(make_record(0), make_record(1, base_branch="main"))
    upload(f"influxdb+{influxdb.url}/nightly")
    own = ask(influxdb, "SELECT run_id FROM benchmark_train WHERE branch = 'main' AND base_branch = ''")
    assert [point["run_id"] for point in own] == ["run0"]


def test_influxdbs_refusals_are_shown(influxdb):
    store(make_record(0), make_record(1, metrics={}))
    assert "database not found" in upload(f"influxdb+{influxdb.url}/absent", code=4).stderr
    clash = f'benchmark_train metric_accuracy="high" {MIDNIGHT}000000000'
    fetch(f"{influxdb.url}/write?db=nightly", "POST", clash.encode())
    done = upload(f"influxdb+{influxdb.url}/nightly", code=4)
    assert done.outcome == (1, 1) and "field type conflict" in done.stderr


def test_an_influxdb_killed_midway_ends_with_each_run_once(influxdb):
    store(*(make_record(night) for night in range(4)))
    with dying_midway(influxdb, lambda request: b"run1" in request.body) as front:
        assert upload(f"influxdb+{front.url}/nightly", "--net-attempts=1", code=4).outcome == (1, 3)
        influxdb.start()
        assert upload(f"influxdb+{front.url}/nightly").outcome == (3, 0)
    assert [point["run_id"] for point in points(influxdb)] == ["run0", "run1", "run2", "run3"]
