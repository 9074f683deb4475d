"""Uploads to a real MLflow and a real S3 server (SeaweedFS), with the values read back.
`make test-services` installs both and runs this file; `make test` does not collect it."""

import contextlib
import json
import os
import urllib.parse
from pathlib import Path

import pytest

from support.programs import wait_until
from support.servers import HOST, Daemon, dying_midway, fetch, forward, reserved_port, scripted
from support.uploads import HOSTILE, MIDNIGHT, hostile_record, make_record, store, store_a_real_run, upload

KEYS = {"AWS_ACCESS_KEY_ID": "test-access-key", "AWS_SECRET_ACCESS_KEY": "test/secret+key"}


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    quiet = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with reserved_port() as port:
        argv = [os.environ["MLFLOW"], "server", f"--host={HOST}", f"--port={port}", "--workers=1"]
        argv.append("--backend-store-uri=sqlite:///mlflow.db")
        with Daemon(argv, port, tmp_path_factory.mktemp("mlflow"), "/health", quiet) as daemon:
            yield daemon


def ask(mlflow, path, body=None, **query):
    url = f"{mlflow.url}/api/2.0/mlflow/{path}?{urllib.parse.urlencode(query)}"
    if body is None:
        return json.loads(fetch(url))
    return json.loads(fetch(url, "POST", json.dumps(body).encode(), {"Content-Type": "application/json"}))


def experiment_id(mlflow, name):
    return ask(mlflow, "experiments/get-by-name", experiment_name=name)["experiment"]["experiment_id"]


def runs_of(mlflow, experiment):
    """Oldest first, each as one mapping of its info, params, tags and metrics."""
    query = {"experiment_ids": [experiment_id(mlflow, experiment)], "order_by": ["start_time"]}
    return [
        {entry["key"]: entry["value"] for kind in run["data"].values() for entry in kind} | run["info"]
        for run in ask(mlflow, "runs/search", query)["runs"]
    ]


def curve(mlflow, run, key):
    found = ask(mlflow, "metrics/get-history", run_uuid=run["run_uuid"], metric_key=key, max_results=9999)
    return [metric["value"] for metric in found["metrics"]]


def test_mlflow_gets_params_metrics_and_hostile_text(mlflow):
    store(make_record(0), hostile_record(1))
    url = f"mlflow://{HOST}:{mlflow.port}?experiment={urllib.parse.quote(HOSTILE)}"
    assert upload(url).outcome == (2, 0)
    plain, hostile = runs_of(mlflow, HOSTILE)
    wanted = {"run_name": "resnet", "status": "FINISHED", "start_time": MIDNIGHT * 1000, "batch_size": "8"}
    assert (
        plain.items() >= (wanted | {"ips": 100.5, "metric_accuracy": 0.875, "hardware": "Test CPU"}).items()
    )
    assert (hostile["run_name"], hostile["branch"], hostile["status"]) == (HOSTILE, HOSTILE, "FAILED")
    assert sorted(value for key, value in hostile.items() if key.startswith("metric_")) == [1, 2]


def test_mlflow_refuses_a_deleted_experiment(mlflow):
    ask(mlflow, "experiments/delete", ask(mlflow, "experiments/create", {"name": "gone"}))
    store(make_record(0))
    done = upload(f"mlflow+{mlflow.url}", env={"MLFLOW_EXPERIMENT_NAME": "gone"}, code=4)
    assert "has been deleted" in done.stderr


def test_a_lost_answer_to_any_mlflow_request_doubles_nothing(mlflow):
    store_a_real_run("job", 400)
    seen = set()

    def lose_the_first_answer(request):
        reply = forward(request, mlflow.url)
        repeated = request.path in seen
        seen.add(request.path)
        return reply if repeated else None

    with scripted(lose_the_first_answer) as front:
        assert upload(f"mlflow+{front.url}?experiment=lossy").outcome == (1, 0)
    (run,) = runs_of(mlflow, "lossy")
    assert curve(mlflow, run, "loss") == [1 / step for step in range(1, 401)]


def test_an_mlflow_killed_midway_ends_with_each_run_whole(mlflow):
    store(make_record(0))
    store_a_real_run("job", 400)
    with dying_midway(mlflow, lambda request: b'"speed"' in request.body) as front:
        url = f"mlflow+{front.url}?experiment=killed"
        assert upload(url, "--net-attempts=1", code=4).outcome == (1, 1)
        mlflow.start()
        assert [run["status"] for run in runs_of(mlflow, "killed")] == ["FINISHED", "RUNNING"]
        assert upload(url).outcome == (1, 0)
    runs = runs_of(mlflow, "killed")
    assert [run["status"] for run in runs] == ["FINISHED", "FINISHED"]
    assert curve(mlflow, runs[1], "loss") == [1 / step for step in range(1, 401)]


@pytest.fixture(scope="module")
def seaweedfs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweedfs")
    keys = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with contextlib.ExitStack() as stack:
        ports = {flag: stack.enter_context(reserved_port()) for flag in flags}
        argv = [os.environ["WEED"], "server", "-dir=.", f"-ip={HOST}", "-master.telemetry=false", "-s3"]
        argv += [
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-volume.max=100",
            "-master.volumeSizeLimitMB=64",
        ]
        argv += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        argv += [f"-{flag}={port}" for flag, port in ports.items()]
        daemon = stack.enter_context(Daemon(argv, ports["s3.port"], folder, "/status"))
        daemon.bucket = f"http://{HOST}:{ports['filer.port']}/buckets/perf"
        fetch(f"{daemon.bucket}/", "POST")
        yield daemon


def stored(seaweedfs, key):
    """Read through the filer, which shares no code with the signing under test."""

    def read():
        with contextlib.suppress(OSError):
            return fetch(f"{seaweedfs.bucket}/{urllib.parse.quote(key)}")

    return wait_until(read)


def test_s3_gets_records_logs_and_the_report(seaweedfs):
    store(hostile_record(0))
    earlier = store_a_real_run("job", 30)
    earlier_log = Path("train.txt").read_bytes()
    later = store_a_real_run("job", 20_000)
    assert upload("s3://perf/team=a%20b/", env=KEYS | {"AWS_ENDPOINT_URL": seaweedfs.url}).outcome == (3, 0)
    assert upload(f"s3+{seaweedfs.url}/perf/team%3da%20b", env=KEYS).outcome == (0, 0)

    for record, log in ((earlier, earlier_log), (later, Path("train.txt").read_bytes())):
        folder = f"team=a b/runs/{record['name']}/{record['run_id']}"
        assert json.loads(stored(seaweedfs, f"{folder}/record.json")) == record
        assert stored(seaweedfs, f"{folder}/train.log") == log
    assert stored(seaweedfs, "team=a b/report.html").lower().startswith(b"<!doctype html>")
    listing = fetch(f"{seaweedfs.bucket}/team=a%20b/runs/", headers={"Accept": "application/json"})
    assert len(json.loads(listing)["Entries"]) == 2
    assert not list(Path("benchmark_log").glob(".upload-*.html"))


def test_s3_checks_the_signature_and_the_keys_may_come_from_a_profile(seaweedfs):
    store(make_record(0))
    lines = [f"{name.lower()} = {value}" for name, value in KEYS.items()]
    Path("aws").write_text(
        "\n".join(["[ci]", *lines, "[default]", lines[0], "aws_secret_access_key = wrong"])
    )
    url = f"s3+{seaweedfs.url}/perf/signed"
    assert "SignatureDoesNotMatch" in upload(url, "--credentials=aws", code=4).stderr
    assert upload(url, "--credentials=aws", env={"AWS_PROFILE": "ci"}).outcome == (1, 0)


def test_s3_works_with_the_libcurl_of_ubuntu_22_04(seaweedfs):
    store(make_record(0))
    env = KEYS | {"LD_PRELOAD": f"{os.environ['OLD_CURL']}/lib/libcurl.so.4"}
    assert upload(f"s3+{seaweedfs.url}/perf/old-curl", env=env).outcome == (1, 0)
    assert json.loads(stored(seaweedfs, "old-curl/runs/resnet/run0/record.json"))["ips"] == 100.5


def test_an_s3_server_killed_midway_ends_with_every_run(seaweedfs):
    store(*(make_record(night) for night in range(3)))
    with dying_midway(seaweedfs, lambda request: "run1" in request.path) as front:
        url = f"s3+{front.url}/perf/killed"
        done = upload(url, "--net-attempts=1", env=KEYS, code=4)
        assert done.outcome == (1, 2) and done.line["report_pending"]
        seaweedfs.start()
        assert upload(url, "--net-attempts=8", env=KEYS).outcome == (2, 0)
    records = [
        json.loads(stored(seaweedfs, f"killed/runs/resnet/run{night}/record.json")) for night in range(3)
    ]
    assert [record["ips"] for record in records] == [100.5, 101.5, 102.5]
