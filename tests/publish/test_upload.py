"""What every upload does, shown on the JSON POST: nothing lost, nothing doubled, no credential shown."""

import base64
import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support.programs import HARNESS, harness, wait_until
from support.servers import HOST, reserved_port, running_nginx, scripted
from support.uploads import hostile_record, make_record, store, upload

OK = (200, b"", {})
SECRET = 'hunter/2"x'


@pytest.fixture(autouse=True)
def three_nights(isolated):
    store(make_record(2), make_record(0), make_record(1))


def run_id(request):
    return json.loads(request.body)["run_id"]


def posted(server):
    return [run_id(request) for request in server.requests]


def test_each_run_goes_once_to_each_target_oldest_first():
    with scripted(lambda request: OK) as server:
        assert upload(f"{server.url}/runs?team=a&token=old").outcome == (3, 0)
        store(hostile_record(3))
        assert upload(f"{server.url}/runs/?team=a&token=new").outcome == (1, 0)
        assert harness("upload", f"{server.url}/runs?team=b").stdout.endswith("/runs: 4 sent, 0 pending\n")
    first, hostile = server.requests[0], server.requests[3]
    assert posted(server)[:3] == ["run0", "run1", "run2"]
    assert (first.method, first.path) == ("POST", "/runs?team=a&token=old")
    assert (first.headers["Content-Type"], first.headers["Idempotency-Key"]) == ("application/json", "run0")
    assert json.loads(hostile.body).items() >= hostile_record(3).items()
    assert hostile.headers["Idempotency-Key"].isalnum()


@pytest.mark.parametrize("outage", [None, (503, b"", {}), (401, b"", {}), (302, b"", {"Location": "/login"})])
def test_an_outage_stops_the_upload_and_the_next_one_goes_on(outage):
    answers = [OK, outage, OK, OK]
    with scripted(lambda request: answers.pop(0)) as server:
        assert upload(server.url, "--net-attempts=1", code=4).outcome == (1, 2)
        assert upload(server.url).outcome == (2, 0)
    assert posted(server) == ["run0", "run1", "run1", "run2"]
    assert {request.path for request in server.requests} == {"/"}


def test_a_target_that_is_down_or_silent_leaves_everything_pending():
    with reserved_port() as port:
        assert upload(f"http://{HOST}:{port}", "--net-attempts=2", code=4).outcome == (0, 3)
    with scripted(lambda request: server.closing.wait() and None) as server:
        assert upload(server.url, "--net-attempts=1", "--net-timeout=1", code=4).outcome == (0, 3)


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_run_that_is_turned_down_does_not_block_the_others(status):
    refusal = (status, b'{"message": "no such \\u001b[31mmodel"}', {})
    with scripted(lambda request: refusal if run_id(request) == "run0" else OK) as server:
        done = upload(server.url, "--net-attempts=1", code=4)
        assert done.outcome == (2, 1) and done.line["refused"] == (status == 400)
        assert f"HTTP {status}: no such [31mmodel" in done.stderr
        assert upload(server.url, "--net-attempts=1", code=4).outcome == (0, 1)
    assert posted(server) == ["run0", "run1", "run2", "run0"]


def test_refused_runs_can_be_skipped_and_sent_later():
    answers = [(422, b"", {}), OK, OK, OK]
    with scripted(lambda request: answers.pop(0)) as server:
        upload(server.url, code=4)
        assert upload(server.url, "--skip-refused").line["skipped"] == 1
        assert upload(server.url).outcome == (1, 0)


def test_a_wrong_path_is_not_tried_with_every_run_and_gets_a_hint():
    store(*(make_record(5, run_id=f"more{n}") for n in range(40)))
    with scripted(lambda request: (404, b"<html><h1>Not Found</h1></html>", {})) as server:
        done = upload(f"{server.url}/write?db=x", code=4)
    assert done.outcome == (0, 43) and len(server.requests) == 20
    assert "HTTP 404: Not Found" in done.stderr and "put influxdb+ before the URL" in done.stderr


def test_retry_after_is_waited_for_unless_it_is_long():
    answers, times = [(429, b"", {"Retry-After": 1}), OK, (503, b"", {"Retry-After": 3600})], []
    with scripted(lambda request: times.append(time.monotonic()) or answers.pop(0)) as server:
        done = upload(server.url, code=4)
    assert done.outcome == (1, 2) and times[1] - times[0] >= 1 and "pause of 1 h" in done.stderr


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
def test_a_signal_loses_nothing_and_repeats_only_the_run_in_flight(stop, code):
    with scripted(
        lambda request: server.closing.wait() and None if len(server.requests) == 2 else OK
    ) as server:
        with subprocess.Popen([HARNESS, "upload", server.url]) as process:
            wait_until(lambda: len(server.requests) == 2)
            process.send_signal(stop)
        assert process.returncode == code
        upload(server.url)
    assert [request.headers["Idempotency-Key"] for request in server.requests] == [
        "run0",
        "run1",
        "run1",
        "run2",
    ]


def test_two_uploads_at_once_send_each_run_once():
    released = threading.Event()
    with scripted(lambda request: released.wait(60) and OK) as server:
        argv = [HARNESS, "upload", server.url]
        with subprocess.Popen(argv) as first:
            wait_until(lambda: server.requests)
            with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as second:
                assert "Waiting for another upload" in second.stderr.readline()
                released.set()
    assert (first.returncode, second.returncode, posted(server)) == (0, 0, ["run0", "run1", "run2"])


BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


@pytest.mark.parametrize(
    ("url", "env", "flags", "header", "value"),
    [
        ("{}", {"BENCHMARK_UPLOAD_TOKEN": SECRET + "\n"}, [], "Authorization", f"Bearer {SECRET}"),
        ("{}", {"BENCHMARK_UPLOAD_TOKEN_FILE": "token"}, [], "Authorization", f"Bearer {SECRET}"),
        ("{}", {"BENCHMARK_UPLOAD_HEADER": f"X-Key: {SECRET}"}, [], "X-Key", SECRET),
        ("{}", {"BENCHMARK_UPLOAD_PASSWORD": "stale"}, ["--credentials=login"], "Authorization", BASIC),
        ("me:hunter%2F2%22x@{}", {}, [], "Authorization", BASIC),
        ("{}/?api_key=hunter%2F2%22x", {}, [], "Authorization", None),
        ("{}/db", {"INFLUX_TOKEN": SECRET}, ["--target=influxdb"], "Authorization", f"Token {SECRET}"),
        ("{}/db?u=me&p=hunter%2F2%22x", {}, ["--target=influxdb"], "Authorization", BASIC),
        ("{}", {"MLFLOW_TRACKING_TOKEN": SECRET}, ["--target=mlflow"], "Authorization", f"Bearer {SECRET}"),
        ("{}", {"BENCHMARK_UPLOAD_TOKEN": SECRET}, ["--target=pushgateway"], "Authorization", None),
    ],
)
def test_credentials_reach_the_server_and_nothing_else(url, env, flags, header, value):
    Path("token").write_text(SECRET + "\r\n")
    Path("login").write_text(
        f"# CI\r\nexport BENCHMARK_UPLOAD_USERNAME=me\r\nBENCHMARK_UPLOAD_PASSWORD = '{SECRET}' # ours"
    )

    def echo(request):
        quoted = f"{request.path} {request.headers[header]}"
        return 400, f"bad request {quoted} {json.dumps(quoted)}".encode(), {}

    with scripted(echo) as server:
        done = upload("http://" + url.format(server.url.removeprefix("http://")), *flags, env=env, code=4)
    assert server.requests[0].headers[header] == value and "bad request" in done.stderr
    stored = b"".join(path.read_bytes() for path in Path("benchmark_log").rglob("*") if path.is_file())
    for leak in ("hunter", BASIC[6:]):
        assert leak not in done.stdout + done.stderr and leak.encode() not in stored


def test_a_missing_credential_is_named():
    with scripted(lambda request: (401, b"", {})) as server:
        assert "neither INFLUX_TOKEN nor" in upload(f"influxdb+{server.url}/db", code=4).stderr
        assert (
            "neither" not in upload(f"influxdb+{server.url}/db", env={"INFLUX_TOKEN": "old"}, code=4).stderr
        )


def test_certificates_are_checked(tmp_path_factory):
    with running_nginx(tmp_path_factory.mktemp("nginx")) as nginx:
        assert "certificate" in upload(f"{nginx.tls_url}/accept", code=4).stderr
        assert upload(f"{nginx.tls_url}/accept", env={"SSL_CERT_FILE": nginx.certificate}).outcome == (3, 0)


@pytest.mark.parametrize(
    ("url", "flags", "env", "message"),
    [
        ("me:hunter2@{}", [], {}, "must start with a scheme"),
        ("http://me:hunter/2@{}", [], {}, "malformed"),
        ("influx://{}/db", [], {}, "did you mean 'influxdb'"),
        ("influxdb://{}", [], {}, "must name a database"),
        ("mlflow://{}?experimnt=x", [], {}, "did you mean 'experiment'"),
        ("mlflow://{}", ["--target=s3"], {}, "but --target names 's3'"),
        ("s3+http://{}/bucket", [], {}, "AWS_ACCESS_KEY_ID"),
        ("http://{}", [], {"BENCHMARK_UPLOAD_TOKEN": "hunter\n2"}, "line break"),
        ("http://{}", ["--credentials=bare"], {}, "bare:1: expected NAME=VALUE"),
        ("http://{}", ["--log-dir=elsewhere"], {}, "elsewhere"),
    ],
)
def test_bad_usage_sends_nothing(url, flags, env, message):
    Path("bare").write_text("hunter2\n")
    with scripted(lambda request: OK) as server:
        done = upload(url.format(server.url.removeprefix("http://")), *flags, env=env, code=2)
    assert message in done.stderr and "hunter" not in done.stderr and not server.requests


@pytest.mark.parametrize(
    ("rest", "path"),
    [
        ("/nightly", "/write?db=nightly"),
        ("/proxy/write?db=a+b&rp=year&precision=s", "/proxy/write?db=a%20b&rp=year"),
        ("?org=lab&bucket=runs", "/api/v2/write?bucket=runs&org=lab"),
        ("/api/v2/write?org=lab&bucket=runs", "/api/v2/write?bucket=runs&org=lab"),
    ],
)
def test_influxdb_addresses(rest, path):
    with scripted(lambda request: (204, b"", {})) as server:
        upload(f"influxdb+{server.url}{rest}")
    assert {request.path for request in server.requests} == {path}
