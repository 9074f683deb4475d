"""`make stress`: a full disk and a read-only one at each stage. Mounting them needs root."""

import contextlib
import json
import os
from pathlib import Path

import pytest

from stress.nights import stored_runs, write_suite
from support.datasets import contents, prepare, sha256, tar_bytes, write_manifest
from support.histories import noisy, runs, store, write_records
from support.programs import harness, run
from support.servers import scripted


@pytest.fixture
def small_disk():
    disk = Path("disk").resolve()
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
    yield disk
    run("umount", disk)


def check_clear_ending(done, disk, causes):
    """Either all went well, or the exit code says that it did not and a message says where and why."""
    if done.returncode:
        assert done.returncode in (1, 2, 4), done.stderr
        assert str(disk) in done.stderr and any(cause in done.stderr for cause in causes), done.stderr


def with_little_room(disk, free_pages, *argv):
    (disk / "filler").write_bytes(bytes(max(os.statvfs(disk).f_bavail - free_pages, 0) * 4096))
    done = harness(*argv, code=None)
    (disk / "filler").unlink()
    check_clear_ending(done, disk, ["No space left", "disk is full", "free space"])
    return done


@contextlib.contextmanager
def read_only(path):
    run("mount", "--bind", "-o", "ro", path, path)
    try:
        yield
    finally:
        run("umount", path)


def test_a_disk_that_fills_during_a_night(small_disk):
    write_suite(2)
    tree = small_disk / "tree"
    night = ["suite", "suite.yaml", "--log-dir", tree]
    endings = []
    for free_pages in [*range(40), 100, 200]:
        kept = len(stored_runs(tree))
        done = with_little_room(small_disk, free_pages, *night)
        endings.append(done.returncode)
        finished = {json.loads(path.read_text())["run_id"] for path in tree.glob("index/*_speed")}
        harness(*night, "--resume")
        stored = {record["run_id"] for record in stored_runs(tree)}
        assert finished <= stored and len(stored) >= kept + 2 * (done.returncode == 0)
    assert endings[0] != 0 and endings[-1] == 0
    print(
        f"\n{sum(map(bool, endings))} of {len(endings)} nights ran out of space; each said so and was resumed"
    )


@pytest.mark.parametrize(
    "part", [".", "index", "train_log", "archive", "results.log", "history.sqlite", "report.html"]
)
def test_a_read_only_part_of_the_tree(small_disk, part):
    write_suite(1)
    night = ["suite", "suite.yaml", "--log-dir", small_disk]
    harness(*night)
    harness(*night)
    with read_only(small_disk / part):
        done = harness(*night, code=None)
        assert done.returncode != 0
        check_clear_ending(done, small_disk, ["Read-only", "readonly", "busy", "cross-device"])
        assert "r_m0" in harness("check", "--log-dir", small_disk, code=None).stdout
    assert len(stored_runs(small_disk)) >= 2
    harness(*night, "--resume")


def test_a_disk_that_fills_or_is_read_only_while_data_is_prepared(small_disk):
    files = {f"part{number}": os.urandom(9000) for number in range(4)}
    archive = tar_bytes(files.items())
    endings = []
    with scripted(lambda _: (200, archive, {})) as server:
        manifest = write_manifest({"sources": f"{server.url}/set.tar", "sha256": sha256(archive)})
        for free_pages in range(40):
            cache = ["--cache-dir", small_disk / str(free_pages)]
            endings.append(with_little_room(small_disk, free_pages, "prepare", manifest, *cache).returncode)
            assert contents(prepare(manifest, *cache).folder) == files
        with read_only(small_disk):
            assert contents(prepare(manifest, *cache).folder) == files
            done = prepare(manifest, "--cache-dir", small_disk / "new", code=None)
            assert done.returncode != 0
            check_clear_ending(done, small_disk, ["Read-only"])
    assert endings[0] != 0 and endings[-1] == 0


def test_an_import_into_a_disk_that_fills_is_whole_or_nothing(small_disk):
    endings = []
    for free_pages in range(0, 60, 2):
        records = write_records("runs.jsonl", runs(noisy(40), name=str(free_pages)))
        kept = len(stored_runs(small_disk))
        done = with_little_room(small_disk, free_pages, "history", "import", records, "--log-dir", small_disk)
        assert len(stored_runs(small_disk)) == kept + 40 * (done.returncode == 0)
        endings.append(done.returncode)
    assert endings[0] != 0 and endings[-1] == 0


@pytest.mark.parametrize(
    "argv", [["report", "--output"], ["history", "export", "--output"], ["check", "--junit"]], ids=" ".join
)
def test_an_output_that_does_not_fit_leaves_the_old_one(small_disk, argv):
    store(runs(noisy(40)))
    output = small_disk / "output"
    output.write_text("yesterday's")
    assert with_little_room(small_disk, 0, *argv, output).returncode != 0
    with read_only(small_disk):
        assert "Read-only" in harness(*argv, output, code=2).stderr
    assert output.read_text() == "yesterday's" and list(small_disk.iterdir()) == [output]


def test_an_upload_that_cannot_be_noted_is_made_again(small_disk):
    store(runs(noisy(10)), "--log-dir", small_disk)
    run_ids = {record["run_id"] for record in stored_runs(small_disk)}
    with scripted(lambda _: (200, b"", {})) as server:
        upload = ["upload", server.url, "--log-dir", small_disk]
        assert with_little_room(small_disk, 0, *upload).returncode != 0
        with read_only(small_disk):
            done = harness(*upload, code=None)
            assert done.returncode != 0
            check_clear_ending(done, small_disk, ["Read-only", "readonly"])
        harness(*upload)
    assert {json.loads(request.body)["run_id"] for request in server.requests} == run_ids
