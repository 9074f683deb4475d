"""Downloads from a real nginx, through connections that are cut, stall or change their file."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.datasets import cached_sets, contents, prepare, sha256, write_manifest
from support.programs import HARNESS, harness, json_lines, wait_until
from support.servers import HOST, relay, reserved_port, running_nginx, scripted

DATA = os.urandom(300_000)
WHOLE = {"weights": DATA}


@pytest.fixture
def nginx(tmp_path_factory):
    with running_nginx(tmp_path_factory.mktemp("nginx")) as server:
        (server.files / "weights").write_bytes(DATA)
        yield server


def manifest_for(*folders, known=True):
    sources = [f"{folder}/weights" for folder in folders]
    return write_manifest({"sources": sources, "sha256": sha256(DATA) if known else "unknown"})


def partial_files():
    return list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.part"))


@contextlib.contextmanager
def halfway(manifest):
    """A prepare whose source has hung, once it has stored some bytes."""
    with subprocess.Popen([HARNESS, "prepare", manifest]) as process:
        try:
            wait_until(lambda: any(path.stat().st_size > 90_000 for path in partial_files()))
            yield process
        finally:
            process.kill()


def ranges_asked(server):
    return [int(part.split(b"-")[0]) for part in server.seen.split(b"\nRange: bytes=")[1:]]


def test_a_download_goes_on_after_more_cuts_than_it_has_attempts(nginx):
    with relay(nginx.port, [60_000] * 3) as cutter:
        assert contents(prepare(manifest_for(cutter.url, known=False), "--net-attempts=2").folder) == WHOLE
    assert [round(start, -4) for start in ranges_asked(cutter)] == [60_000, 120_000, 180_000]
    assert not partial_files()


def test_a_server_without_ranges_sends_it_all_again(nginx):
    with relay(nginx.port, [100_000]) as cutter:
        assert contents(prepare(manifest_for(f"{cutter.url}/no-ranges", known=False)).folder) == WHOLE


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_the_next_prepare_resumes_what_a_signal_ended(nginx, stop, code):
    with relay(nginx.port, [100_000], hang=True) as source:
        with halfway(manifest_for(source.url)) as process:
            process.send_signal(stop)
            assert process.wait() == code
        assert not cached_sets()
        assert contents(prepare("set.yaml").folder) == WHOLE
    assert ranges_asked(source)[0] > 90_000


def test_a_file_that_changes_between_attempts_is_not_spliced(nginx):
    changed = os.urandom(len(DATA))

    def change():
        (nginx.files / "new").write_bytes(changed)
        os.utime(nginx.files / "new", (0, 1))
        (nginx.files / "new").rename(nginx.files / "weights")

    with relay(nginx.port, [100_000], change) as cutter:
        assert contents(prepare(manifest_for(cutter.url, known=False)).folder) == {"weights": changed}


@pytest.mark.parametrize("leftover", [bytes(1000), bytes(400_000)], ids=["damaged", "too long"])
def test_a_bad_partial_file_is_downloaded_afresh(nginx, leftover):
    with relay(nginx.port, [100_000], hang=True) as source:
        with halfway(manifest_for(source.url)):
            pass
        partial_files()[0].write_bytes(leftover)
        assert contents(prepare("set.yaml").folder) == WHOLE


def test_a_stalled_connection_is_given_up(nginx):
    with relay(nginx.port, [200], hang=True) as source:
        assert contents(prepare(manifest_for(source.url), "--net-timeout=1").folder) == WHOLE


def test_a_terminal_gets_a_bar(nginx):
    terminal, far_end = pty.openpty()
    argv = [HARNESS, "prepare", manifest_for(f"{nginx.url}/slow")]
    shown = b""
    with subprocess.Popen(argv, stderr=far_end, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(far_end)
        with open(terminal, "rb", buffering=0) as screen:
            while b"MB" not in shown:
                shown += screen.read(1000)
            process.kill()
    assert re.search(rb"\r  downloading [#-]{20} +\d+% of 0.3 MB", shown)


def test_two_prepares_at_once_download_once(nginx):
    with relay(nginx.port, [100_000], hang=True) as source, halfway(manifest_for(source.url)) as first:
        second = subprocess.Popen([HARNESS, "prepare", "set.yaml"], stderr=subprocess.PIPE, text=True)
        assert "Waiting for another prepare" in second.stderr.readline()
        source.closing.set()
        assert (first.wait(), second.wait(), second.communicate()[1]) == (0, 0, "")
    assert [contents(folder) for folder in cached_sets()] == [WHOLE]
    assert source.seen.count(b"GET ") == 2


def test_dead_missing_and_wrong_sources_give_way_to_the_next(nginx):
    (nginx.files / "old").mkdir()
    (nginx.files / "old/weights").write_bytes(b"old")
    with reserved_port() as dead:
        failing = [f"http://{HOST}:{dead}", f"{nginx.url}/absent", f"{nginx.url}/old"]
        reasons = prepare(manifest_for(*failing), "--net-attempts=1", code=1).stderr.split(
            "no source worked"
        )[1]
        assert "connect" in reasons and "HTTP 404" in reasons and sha256(b"old") in reasons
        assert (
            contents(prepare(manifest_for(*failing, f"{nginx.url}/moved"), "--net-attempts=1").folder)
            == WHOLE
        )


def test_a_mirror_comes_first_and_offline_downloads_nothing(nginx):
    with scripted(lambda request: (200, DATA, {})) as publisher:
        manifest = manifest_for(publisher.url)
        assert "--offline" in prepare(manifest, "--offline", code=1).stderr
        assert contents(prepare(manifest, env={"BENCHMARK_TRAIN_MIRROR": nginx.url}).folder) == WHOLE
    assert not publisher.requests


def test_a_dry_run_lists_the_sources_and_gets_nothing():
    with scripted(lambda request: (200, DATA, {})) as publisher:
        manifest = manifest_for(publisher.url.replace("//", "//me:hunter2@"), "/share")
        listed = json_lines(harness("prepare", manifest, "--dry-run", "--json").stdout)
    assert [line["source"] for line in listed] == [f"{publisher.url}/weights", "/share/weights"]
    assert not publisher.requests and not cached_sets()


def test_certificates_are_checked(nginx):
    manifest = manifest_for(nginx.tls_url)
    refusal = prepare(manifest, code=1).stderr
    assert "certificate" in refusal and "SSL_CERT_FILE" in refusal and "trying again" not in refusal
    trusting = {"SSL_CERT_FILE": nginx.certificate}
    assert contents(prepare(manifest, env=trusting).folder) == WHOLE


def test_a_redirect_from_https_to_http_is_not_followed(nginx):
    manifest = manifest_for(f"{nginx.tls_url}/moved")
    assert "it leaves https" in prepare(manifest, env={"SSL_CERT_FILE": nginx.certificate}, code=1).stderr


def test_a_proxy_is_used_unless_no_proxy_says_otherwise(nginx):
    with relay(nginx.port) as proxy:
        prepare(manifest_for(nginx.url), "--cache-dir=a", env={"http_proxy": proxy.url, "no_proxy": HOST})
        assert not proxy.seen
        assert contents(prepare("set.yaml", env={"http_proxy": proxy.url}).folder) == WHOLE
    assert proxy.seen.startswith(f"GET {nginx.url}/weights ".encode())


def test_retry_after_is_honoured_and_a_password_is_never_shown():
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (503, b"", {"Retry-After": 1}) if len(times) == 1 else (200, DATA, {})

    with scripted(answer) as server:
        done = prepare(manifest_for(server.url.replace("//", "//me:hunter2@"), known=False))
    assert contents(done.folder) == WHOLE and times[1] - times[0] >= 1
    assert server.requests[1].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert "hunter2" not in done.stderr
