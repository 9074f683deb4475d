"""What holds the project together: the folders' dependencies, the docs' links, and each verb's help."""

import re
from pathlib import Path

import pytest

from support.programs import BUILD, HARNESS, ROOT, TRAINER, harness, run

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]


def verbs_of(program):
    listing = run(program, "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_includes_follow_the_documented_table():
    rows = re.findall(
        r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    earlier = set()
    assert len(rows) >= 9
    for folder, uses in rows:
        earlier.add(folder)
        allowed = earlier if "all of the above" in uses else {folder, *re.findall(r"`(\w+)`", uses)}
        for source in (ROOT / folder).rglob("*.[ch]"):
            assert set(re.findall(r'#include "(\w+)/', source.read_text())) <= allowed, source


def test_nothing_between_the_job_and_the_record_writes_json():
    folders = ("measure", "parsers", "harness/run", "harness/telemetry", "harness/launch")
    sources = [path for folder in folders for path in (ROOT / folder).glob("*.c")]
    assert sources and [path for path in sources if re.search(r"json_set|json_child", path.read_text())] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                path
            )


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/**/*.md") if str(page.relative_to(ROOT)) not in readme] == []


@pytest.mark.parametrize("program", [HARNESS, TRAINER], ids=lambda program: program.name)
def test_every_verb_has_help_with_an_example_and_is_in_the_man_page(program):
    man_page = (BUILD / "share" / f"{program.name}.1").read_text()
    for verb in verbs_of(program):
        text = run(program, verb, "--help").stdout
        assert f"{program.name} {verb}" in text.split("Example:")[1]
        assert "(null)" not in text + man_page
        for flag in re.findall(r"^  (--\S+)", text, re.MULTILINE):
            assert flag.replace("-", "\\-") in man_page


def test_a_mistyped_verb_or_flag_gets_the_nearest():
    assert "did you mean 'compare'?" in harness("compaer", code=2).stderr
    assert "did you mean --repeat?" in harness("run", "--repat", "2", "--", "true", code=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", ["check"]),
        ("run --repe", ["--repeat"]),
        ("history export --format cs", ["csv"]),
        ("parse tr", []),
    ],
)
def test_bash_completion(typed, offered):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _benchmark_train "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
    """
    completion = BUILD / "share/benchmark_train.bash"
    assert (
        run("bash", "-c", script, "-", completion, "benchmark_train", *typed.split()).stdout.split()
        == offered
    )


def test_missing_packages_are_named_and_the_variable_stops_their_installation():
    tools = {
        "dpkg-query": "exit 1",
        "apt-get": 'echo "$@" >> installed',
        "id": "echo 1000",
        "sudo": 'touch sudone; "$@"',
    }
    Path("tools").mkdir()
    for name, body in tools.items():
        Path("tools", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("tools", name).chmod(0o755)
    script = ["sh", ROOT / "scripts/install-packages.sh", "build"]
    path = {"PATH": f"{Path('tools').resolve()}:/usr/bin:/bin"}
    assert "libyaml-dev" in run(*script, env={**path, "INSTALL_PACKAGES": "no"}).stderr
    assert not Path("installed").exists()
    assert "libyaml-dev" in run(*script, env={**path, "INSTALL_PACKAGES": "yes"}).stderr
    assert "libyaml-dev" in Path("installed").read_text() and Path("sudone").exists()


def test_words_in_the_wrong_place_are_explained():
    assert "options go after the command" in harness("--log-dir", "x", "run", "--", "true", code=2).stderr
    assert "only benchmark_train" in harness("LeNet", "benchmark_trian", code=2).stderr
