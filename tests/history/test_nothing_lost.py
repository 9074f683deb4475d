"""No output replaces what is stored or read, no damage is made worse, and no night is dropped or doubled."""

import base64
import gzip
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from support.histories import DATABASE, exported, noisy, runs, sql, store, write_records
from support.jobs import job, run_job, train_log
from support.programs import harness
from support.servers import scripted
from support.uploads import store_a_real_run, upload

TREE = Path("benchmark_log")
LOG = "".join(f"step {step} loss 2.5 100.0 samples/s\n" for step in range(1, 31))
WRITERS = [
    "history export --output",
    "report --output",
    "check --markdown",
    "check --junit",
    "suite night.yaml --report",
    "suite night.yaml --markdown",
    "suite night.yaml --junit",
    "parse train.txt --series",
    "parse train.txt --speed_log_file",
]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*words):
    before = files()
    assert "name another file" in harness(*words, code=2).stderr
    assert files() == before


def write_suite(**keys):
    benchmarks = [{"name": "net", "command": ["cat", "train.txt"]}]
    Path("night.yaml").write_text(json.dumps({"benchmarks": benchmarks} | keys))


@pytest.fixture
def tree():
    store(runs([100, 101]))
    Path("train.txt").write_text(LOG)
    write_suite()


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_history_under_any_name(tree, writer):
    Path("soft").symlink_to(DATABASE)
    Path("folder").symlink_to(TREE)
    os.link(DATABASE, "hard")
    shutil.copy(DATABASE, "backup")
    journals = [f"folder/history.sqlite-{ending}" for ending in ("journal", "wal", "shm")]
    for path in [DATABASE, "soft", "hard", "backup", "folder/../benchmark_log/./history.sqlite", *journals]:
        assert_refused(*writer.split(), path)


@pytest.mark.parametrize("writer", WRITERS)
def test_nor_by_way_of_a_folder_that_is_still_to_be_made(tree, writer):
    Path("soft").symlink_to(DATABASE)
    for path in [f"new/../{DATABASE}", f"{TREE}/a/./b//../../history.sqlite", "new/../soft"]:
        assert_refused(*writer.split(), path)


def test_two_outputs_cannot_share_a_file(tree):
    assert_refused("check", "--markdown", "out", "--junit", "./out")
    harness("check", "--markdown", "/dev/null", "--junit", "/dev/null")


@pytest.mark.parametrize("writer", WRITERS[:-2])
def test_no_output_replaces_the_records_and_logs_of_its_tree(tree, writer):
    for name in ("index/net_speed", "train_log/net_log", "archive/1/net_log.gz", "results.log"):
        (TREE / name).parent.mkdir(parents=True, exist_ok=True)
        (TREE / name).write_text("kept")
        assert_refused(*writer.split(), TREE / name)


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_replaces_its_own_earlier_result(tree, writer):
    (TREE / "out").write_text("last night's")
    harness(*writer.split(), TREE / "out")
    assert (TREE / "out").read_text() != "last night's"


def test_no_output_replaces_an_input(tree):
    for name in ("other.txt", "secrets"):
        Path(name).write_text("A=b\n")
    os.link("train.txt", "hard")
    assert_refused("parse", "train.txt", "--series", "hard")
    assert_refused("parse", "--filename", "train.txt", "--speed_log_file", "train.txt")
    assert_refused("parse", "train.txt", "--log_with_profiler", "other.txt", "--series", "other.txt")
    assert_refused("suite", "night.yaml", "--junit", "night.yaml")
    for path in ("night.yaml", "train.txt", "secrets"):
        write_suite(markdown=path, credentials="secrets")
        assert_refused("suite", "night.yaml")


def test_a_first_night_cannot_name_the_history_that_it_will_make():
    write_suite(report="new/history.sqlite")
    assert_refused("suite", "night.yaml", "--log-dir", "new")


def test_a_default_output_that_is_a_link_spares_the_history(tree):
    (TREE / "report.html").symlink_to("history.sqlite")
    assert "history" in harness("report", code=2).stderr
    assert len(exported()) == 2


def page_of(table):
    ((page, size),) = sql(
        f"SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = '{table}'"
    )
    return (page - 1) * size, size


@pytest.mark.parametrize("table", ["steps", "deliveries", "series_by_model"])
@pytest.mark.parametrize(
    "words",
    [
        ["history", "import", "more.jsonl"],
        ["history", "ignore", "net", "--reason", "x"],
        ["run", "--", "touch", "started"],
    ],
    ids=lambda words: words[1],
)
def test_nothing_is_written_to_a_damaged_history(table, words):
    store(runs(noisy(50)))
    write_records("more.jsonl", runs([5], "other"))
    start, size = page_of(table)
    with DATABASE.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * size)
    before = DATABASE.read_bytes()
    assert "restore it from a backup" in harness(*words, code=2).stderr
    assert DATABASE.read_bytes() == before and not Path("started").exists()


def test_damage_during_a_run_is_noticed_and_the_record_survives():
    store(runs([1]))
    start, size = page_of("deliveries")
    command = job(f"""
        with open("{DATABASE}", "r+b") as file:
            file.seek({start})
            file.write(bytes({size}))
        steps(30)
    """)
    done = harness("run", "--", *command, code=1)
    assert "restore it from a backup" in done.stderr and json.loads(done.stdout)["status"] == "ok"
    assert sql("SELECT count(*) FROM records") == [(1,)]


def tipc(ips, model="net"):
    return {"model_name": model, "ips": ips, "speed_unit": "images/s", "device_num": "N1C1"}


def import_at(hour, path, records):
    write_records(path, records)
    os.utime(path, (1e9 + 3600 * hour,) * 2)
    return json.loads(harness("history", "import", path, "--json").stdout)["imported"]


@pytest.mark.parametrize("path", ["net_speed", "tonight.jsonl"])
@pytest.mark.parametrize(("speeds", "hours"), [([0, 5, 0, 0, 6, 0], 24), ([0, 5, 0], 0.001)])
def test_a_failure_that_repeats_on_a_later_night_is_kept_once(path, speeds, hours):
    for expected in (1, 0):
        for night, ips in enumerate(speeds):
            assert import_at(night * hours, path, [tipc(ips)]) == expected
    assert [record["ips"] for record in exported()] == speeds


def test_a_failure_repeats_among_the_other_benchmarks_of_a_night():
    assert [import_at(24 * night, "all", [tipc(0), tipc(5 + night, "b")]) for night in range(3)] == [2] * 3


def test_a_copy_or_a_file_that_grew_does_not_repeat_a_failure():
    assert [import_at(hour, "a_speed", [tipc(0, "a")]) for hour in (0, 0.1)] == [1, 0]
    grown = [tipc(0), tipc(5, "b"), tipc(6), tipc(0), tipc(0)]
    assert [import_at(24 * count, "all", grown[:count]) for count in (2, 3, 4, 5)] == [2, 1, 1, 1]
    assert import_at(999, "all", grown) == 0


def shuffled(value, numbers):
    if isinstance(value, list):
        return [shuffled(item, numbers) for item in value]
    if isinstance(value, dict):
        return {key: shuffled(value[key], numbers) for key in numbers.sample(list(value), len(value))}
    return value


def test_the_order_of_keys_makes_no_other_record():
    more = {"device": {"name": "X", "count": 1}, "own": [{"b": 1, "a": 2}, 3], "extra": 1}
    records = [tipc(5) | more, tipc(5) | more, tipc(0), tipc(5) | more | {"own": [3, {"b": 1, "a": 2}]}]
    assert store(records)["imported"] == 4
    for seed in range(5):
        assert store(shuffled(records, random.Random(seed)))["imported"] == 0


def test_records_that_version_1_named_by_their_spelling_are_recognised():
    """The id is the one that release 0.1.0 gave this record."""
    record = {"ips": 5.5, "name": "net", "zeta": "\t\r\n\\t", "alpha": 2}
    store([record | {"run_id": "4eacd68f4588c4211e2b2aea95d2b688"}])
    assert store([record])["imported"] == 0


def test_an_archived_log_is_compressed_and_still_serves():
    first = run_job("steps(300); print('the last words'); raise SystemExit(3)", code=1)
    log = train_log(first).read_bytes()
    os.utime(train_log(first), (1e9, 1e9))
    run_job("steps(30)")
    (archived,) = TREE.glob("archive/*/*")
    assert gzip.decompress(archived.read_bytes()) == log and archived.stat().st_size < len(log) / 3
    assert archived.name in harness("history", "show", first["run_id"]).stdout
    assert json.loads(harness("parse", archived).stdout)["last_step"] == 300
    packed = re.search('id="series-0"[^>]*>([^<]*)', harness("report", "--output", "-").stdout)[1]
    assert '"text": "the last words"' in gzip.decompress(base64.b64decode(packed)).decode()
    harness("history", "prune", "--older-than", "30d")
    assert not archived.parent.exists()


def test_s3_gets_an_archived_log_as_the_job_wrote_it():
    first = store_a_real_run("job", 30)
    log = Path("train.txt").read_bytes()
    store_a_real_run("job", 40)
    with scripted(lambda _: (200, b"", {})) as server:
        upload(f"s3+{server.url}/bucket", env={"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "made-up"})
    assert [sent.body for sent in server.requests if sent.path.endswith(f"{first['run_id']}/train.log")] == [
        log
    ]
