"""A regression's causes, from a real pair to every output. The jobs sleep, so that they cost little."""

import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

from support.histories import profile, runs, sql, store, verdict
from support.programs import harness, json_lines
from support.repositories import commit, new_repository

TRAINER = """
import time
from data import zebra_stripes
def learn():
    time.sleep(0.01)
for step in range(1, 151):
    zebra_stripes()
    learn()
    print(f"step {step} loss 2.5")
"""


def loader(seconds):
    return f"import time\ndef zebra_stripes():\n    time.sleep({seconds})\n"


def test_a_paired_night_names_the_slow_function_everywhere(monkeypatch):
    new_repository(monkeypatch)
    suite = f"timeout: 2s\nbenchmarks:\n  - {{name: net, command: {shlex.quote(sys.executable)} train.py}}\n"
    commit({"train.py": TRAINER, "data.py": loader(0.001), "night.yaml": suite})
    harness("suite", "night.yaml")
    commit({"data.py": loader(0.031)})
    done = harness("suite", "night.yaml", "--json", "--pair-time", 6, "--min-change", "25%", code=3)
    (night,) = json_lines(done.stdout)
    top = night["causes"][0]
    assert (night["causes_from"], top["kind"], top["name"]) == (
        "pair",
        "function",
        "zebra_stripes (data.py:3)",
    )
    assert 20 < top["ms_per_step"] < 60 and night["unexplained_share"] < 0.5
    assert verdict(code=3)["causes"] == night["causes"]

    assert top["text"] in harness("check", code=3).stdout
    assert top["text"] in Path("benchmark_log/summary.md").read_text()
    assert json.dumps(top["text"]) in Path("benchmark_log/report.html").read_text()
    failure = ElementTree.parse("benchmark_log/junit.xml").find(".//failure")
    assert failure.get("message").endswith("; top cause: " + top["text"])

    # A secret that is known only later is still masked, in the causes and in both profiles.
    secret = {"API_TOKEN": "zebra_stripes"}
    assert "zebra" not in harness("check", code=3, env=secret).stdout
    harness("history", "copy", "../public", env=secret)
    assert b"zebra" not in Path("../public/history.sqlite").read_bytes()
    (stored,) = sql("SELECT causes, old_profile, profile FROM pairs", "../public/history.sqlite")
    assert all("***" in text and json.loads(text) for text in stored)


def test_a_cause_s_name_stays_text():
    name = "<img src=x>\x1b[31m|[a](b)"
    usual = {
        ("forward", "model"): 10,
        ("forward", "head"): 5,
        ("backward", "_backward"): 20,
        ("data", name): 5,
    }
    store(
        runs([100] * 9, profile=profile(usual))
        + runs([50], start=9, profile=profile(usual | {("data", name): 45}))
    )
    said = harness("check", "--markdown", "summary.md", "--junit", "junit.xml", code=3).stdout
    assert "+40.0 ms data: <img src=x>\\x1b[31m|[a](b) (job.py:7)" in said
    assert "0% of the change is unexplained; the profiles are of different nights" in said
    assert "\\<img src=x\\>" in Path("summary.md").read_text()
    assert "<img src=x>" in ElementTree.parse("junit.xml").find(".//failure").get("message")


def test_profiles_of_one_mean_a_run_name_a_cause_once_there_are_several():
    def layers(ms):
        others = {("forward", name): 10 for name in "bcd"}
        return lambda night: profile(others | {("forward", "a"): ms + night % 3 / 10}, blocks=1)

    store(runs([100] * 9, profile=layers(10)) + runs([50], start=9, profile=layers(50)))
    line = verdict(code=3)
    assert line["causes"] == [] and "need more runs" in line["notes"][0]
    store(runs([50] * 2, start=10, profile=layers(50)))
    assert [cause["name"] for cause in verdict(code=3)["causes"]] == ["a (job.py:7)"]


def test_more_memory_has_the_packages_as_causes_but_no_times():
    def night(memory, ms, **packages):
        return {
            "resources": {"peak_memory_bytes": memory},
            "environment": {"packages": packages, "host": f"host{ms}"},
            "frame_version": packages["torch"],
            "profile": profile({("forward", "model"): ms, ("backward", "_backward"): 20}),
        }

    store(
        runs([100] * 9, **night(1e9, 10, torch="2.8"))
        + runs([100], start=9, **night(2e9, 30, abc="1", torch="2.9"))
    )
    line = verdict(code=3)
    assert [(cause["kind"], cause["name"], cause["before"], cause["after"]) for cause in line["causes"]] == [
        ("package", "torch", "2.8", "2.9"),
        ("package", "abc", None, "1"),
    ]
    assert "also changed: host: host10 -> host30" in harness("check", code=3).stdout
