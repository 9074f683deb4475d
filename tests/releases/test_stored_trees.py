"""What a released version stored must open whole. Each folder here is one version's, and is never edited.

Beside the tree are the suite that made it, its runs as that version exported them, and those it uploaded.
From 0.2.0 on, project/ has a second tree, with the commits of its pairs and what that version said of it.
"""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from releases.make_project_tree import LENIENT, answers, night
from releases.receiver import upload_and_list_run_ids
from support.histories import exported, sql, verdicts
from support.programs import harness, json_lines, run
from support.repositories import commit, git

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
PROJECTS = [folder / "project" for folder in RELEASES if folder.name != "0.1.0"]
TREE = Path("benchmark_log")
STEADY = "repo_steady_bs8_fp32_SingleP_DP_N1C1"
SLOWER = "repo_slower_SingleP_DP_N1C1"
BROKEN = "repo_broken 模型"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def runs(request):
    """Copies a release's folder here, and gives the runs that it exported."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return json_lines(Path("runs.jsonl").read_text())


@pytest.fixture(params=PROJECTS, ids=lambda folder: folder.parent.name)
def project(request, monkeypatch):
    """Restores a release's repository with its tree, works there, and gives the stored folder."""
    shutil.copytree(request.param / TREE, "project" / TREE)
    monkeypatch.chdir("project")
    git("init", "-q", "-b", "main")
    Path(".git/info/exclude").write_text("__pycache__/\nbenchmark_log/\n")
    run("git", "fast-import", input=(request.param / "commits.txt").read_text())
    git("reset", "--hard")
    return request.param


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
    for detail in details:
        assert (detail["steps"]["x"], detail["steps"]["loss"][:2]) == (list(range(1, 13)), [5, 2.5])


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


def test_a_new_night_is_judged_by_the_stored_ones(runs):
    def night_with(speed, code):
        log = Path("steady.log")
        log.write_text(re.sub(r"ips: \d+", f"ips: {speed}", log.read_text()))
        done = harness("suite", "suite.yaml", "--json", "--no-confirm", *LENIENT, code=code)
        return {line["name"]: line for line in json_lines(done.stdout)}

    found = night_with(100, code=1)
    assert (found[STEADY]["verdict"], found[SLOWER]["verdict"]) == ("unchanged", "regression")
    assert found[SLOWER]["speed"]["baseline"] == pytest.approx(80, rel=0.01)
    dropped = night_with(50, code=1)[STEADY]
    assert dropped["verdict"] == "regression"
    assert dropped["speed"]["baseline"] == pytest.approx(100, rel=0.01)
    assert len(exported(STEADY)) == sum(run["name"] == STEADY for run in runs) + 2


@pytest.mark.parametrize("imported", [None, "benchmark_log", "runs.jsonl"])
def test_pairs_profiles_and_the_probes_counts_open_whole(project, imported):
    if imported:
        TREE.rename("../old")
        harness("history", "import", project / imported if imported.endswith(".jsonl") else "../old")
    assert holds(exported(), json_lines((project / "runs.jsonl").read_text()))
    found = answers()
    stored = json.loads((project / "answers.json").read_text())
    if imported == "runs.jsonl":
        del stored["steps"]  # they are exported apart from the records
    for question, answer in stored.items():
        assert holds(found[question], answer), question


def test_a_new_commit_is_paired_with_the_stored_good_one(project):
    (good,) = [run["model_commit"] for run in exported("*paired*") if run.get("last_good_run")]
    new = commit({"notes": "unrelated"})
    assert night(code=3)["blame"] == "code"
    pair = exported("*paired*")[-1]["stored_pair"]
    assert (pair["commit"], pair["old_commit"], pair["finding"]) == (new, good, "slower")
