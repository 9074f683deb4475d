"""What a released version stored must open whole. Each folder here is one version's, and is never edited.

Beside the tree are the suite that made it, its runs as that version exported them, and those it uploaded.
"""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from releases.receiver import upload_and_list_run_ids
from support.histories import exported, sql, verdicts
from support.programs import harness, json_lines

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
TREE = Path("benchmark_log")
STEADY = "repo_steady_bs8_fp32_SingleP_DP_N1C1"
SLOWER = "repo_slower_SingleP_DP_N1C1"
BROKEN = "repo_broken 模型"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def runs(request):
    """Copies a release's folder here, and gives the runs that it exported."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return json_lines(Path("runs.jsonl").read_text())


def holds(new, old):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def logs():
    packed = [gzip.decompress(path.read_bytes()) for path in TREE.rglob("repo_*_log.gz")]
    return sorted(packed + [path.read_bytes() for path in TREE.rglob("repo_*_log")])


def test_this_version_has_a_tree():
    assert harness("--version").stdout.split()[1] in [folder.name for folder in RELEASES]


def test_every_run_keeps_its_fields_marks_and_steps(runs):
    assert holds(exported(), runs)
    assert {run.get("ignored") or run.get("accepted") for run in runs} == {
        None,
        "a backup ran",
        "the new norm",
    }
    packed = re.search('id="series-0"[^>]*>([^<]*)', harness("report", SLOWER, "--output", "-").stdout)[1]
    details = [json.loads(line) for line in gzip.decompress(base64.b64decode(packed)).splitlines()[1:]]
    assert len(details) == sum(run["name"] == SLOWER for run in runs)
    for run in details:
        assert (run["steps"]["x"], run["steps"]["loss"][:2]) == (list(range(1, 13)), [5, 2.5])


def test_what_it_has_imported_is_recognised(runs):
    harness("history", "import", TREE / "index")
    assert len(exported()) == len(runs)


@pytest.mark.parametrize("source", ["benchmark_log", "runs.jsonl"])
def test_it_can_be_imported(runs, source):
    harness("history", "import", source, "--log-dir", "other")
    assert holds(exported("--log-dir", "other"), runs)


def test_it_ends_with_the_tables_of_a_new_history(runs):
    harness("history", "list")
    harness("history", "import", "runs.jsonl", "--log-dir", "new")
    layout = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    assert sql(layout) == sql(layout, path="new/history.sqlite")


def test_the_verdicts_and_the_logs_are_found(runs):
    found = {line["name"]: line["verdict"] for line in verdicts("--min-memory-change", "10000%", code=1)}
    assert (found[STEADY], found[SLOWER], found[BROKEN]) == ("unchanged", "regression", "failed")
    assert found["repo_lost"] == "missing"
    assert Path(harness("report").stdout.strip()).stat().st_size > 0
    assert f"archive/{runs[1]['run_id']}/" in harness("history", "show", runs[1]["run_id"]).stdout
    assert SLOWER in harness("compare", *TREE.glob("index/*_speed"), code=1).stdout


def test_an_upload_goes_on_where_it_stopped(runs):
    uploaded = json.loads(Path("uploaded.json").read_text())
    assert uploaded and sorted(uploaded + upload_and_list_run_ids()) == sorted(run["run_id"] for run in runs)


def test_the_last_night_is_resumed_and_the_next_joins_its_series(runs):
    before = logs()
    harness("suite", "suite.yaml", "--resume", "--no-confirm", code=1)
    assert [run["name"] for run in exported()[len(runs) :]] == [BROKEN]

    harness("suite", "suite.yaml", "--no-confirm", code=1)
    series = {
        (run["name"], run["device"] and run["device"]["name"], run["config_hash"]) for run in exported()
    }
    assert len(series) == len(json_lines(harness("history", "list", "--json").stdout)) == 4
    assert len(logs()) == len(before) + 4 and set(before) <= set(logs())
