"""The YAML config."""

from pathlib import Path

import pytest

from plan.plans import SPEC, benchmark, dry_run, refusal, stand_in_python, timed_job
from support.programs import ROOT, harness, json_lines


def write(text):
    folder = Path("work").absolute()
    folder.mkdir(exist_ok=True)
    (folder / "net.yaml").write_text(text)
    return folder


def plan(text, *arguments, **options):
    return dry_run(write(text), *arguments, config="net.yaml", **options)


MATRIX = """
command: fit -b {batch_size} --total={batch_size*cards} --opt={opt} --steps {steps}
matrix: {batch_size: [8, 16], device_num: [N1C1, N1C2], opt: [sgd, a b], steps: 5}
env: {THREADS: "{cards}", GONE: null}
"""


def test_matrix_multiplies_out_and_names_every_run():
    jobs = plan(MATRIX)
    assert len({job.log for job in jobs}) == len(jobs) == 8
    assert jobs[-1].argv == ["fit", "-b", "16", "--total=32", "--opt=a b", "--steps", "5"]
    assert jobs[-1].log == "train_log/work_net_opt-a b_bs16_MultiP_DP_N1C2_log"
    assert (jobs[-1].env, jobs[-1].unset) == ({"THREADS": "2"}, ["GONE"])


def test_a_spec_and_set_choose_one_run_under_its_own_name():
    (job,) = plan(MATRIX, "dynamic_bs4_fp32_DP_N1C1", "--set", "opt=sgd", "--set", "steps=9")
    assert job.argv == ["fit", "-b", "4", "--total=4", "--opt=sgd", "--steps", "9"]
    assert job.log == "train_log/work_net_opt-sgd_bs4_fp32_SingleP_DP_N1C1_log"


def test_a_sweep_and_a_spec_name_the_same_run_alike():
    text = "command: fit {batch_size}\nmatrix: {batch_size: 8, precision: fp32}"
    assert plan(text)[0].log == plan(text, SPEC)[0].log


SPREAD = "command: fit {cards} {machines}\nmatrix: {%s}"
SCALING = "cards: [1, 8, 16], cards_per_machine: 8"


@pytest.mark.parametrize(
    ("matrix", "flags", "runs"),
    [
        ("cards: [1, 2]", "", {"1card": "1 1", "2cards": "2 1"}),
        ("cards: 4, machines: [1, 2]", "", {"4cards": "4 1", "4cards_2machines": "4 2"}),
        (SCALING, "", {"1card": "1 1", "8cards": "8 1", "16cards_2machines": "16 2"}),
        (SCALING, "--set cards=4|16", {"4cards": "4 1", "16cards_2machines": "16 2"}),
        (SCALING, "--cards 8", {"8cards": "8 1"}),
        (SCALING, "--cards 8 --machines 2", {"8cards_2machines": "8 2"}),
        (SCALING, "dynamic_bs4_fp32_DP_N1C8", {"bs4_fp32_8cards": "8 1"}),
        ("cards: 1, mode: [DP, MP]", "", {"1card": "1 1", "MP_1card": "1 1"}),
        # A config that version 0.1.0 could run keeps its series, however the run is chosen.
        ("device_num: [N1C1, N1C2]", "--cards 2 --machines 1", {"MultiP_DP_N1C2": "2 1"}),
        ("", "--cards 4", {"MultiP_DP_N2C4": "4 2"}),
    ],
)
def test_cards_and_machines_in_plain_numbers(matrix, flags, runs):
    env = "\nenv: {B: '{batch_size}'}" if "dynamic" in flags else ""
    jobs = plan(SPREAD % matrix + env, *flags.split(), "--hosts", "a,b")
    assert {job.log: " ".join(job.argv[1:]) for job in jobs} == {
        f"train_log/work_net_{name}_log": words for name, words in runs.items()
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--set cards=x", "not 'x'"),
        ("--set cards=12", "--set cards: 12 cards do not fill"),
        ("--cards 12", "--cards: 12 cards do not fill"),
        ("--set cards=1 --cards 8", "leave one out"),
        (f"{SPEC} --cards 1", "leave out --cards"),
        (f"{SPEC} --set cards=1", "a spec was given"),
    ],
)
def test_a_bad_choice_of_cards_is_refused(flags, cause):
    assert cause in refusal(write(SPREAD % SCALING), *flags.split(), config="net.yaml")


def test_runs_on_plain_cards_are_one_family(monkeypatch):
    stand_in_python(monkeypatch)
    folder = write("command: python fit {cards}\nmatrix: {cards: [1, 2]}")
    done = harness("net.yaml", cwd=folder).stdout
    assert [(r["matrix"], r["device_num"], r["steady"]["cards"]) for r in json_lines(done)] == [
        ({"cards": 1}, "N1C1", 1),
        ({"cards": 2}, "N1C2", 2),
    ]
    assert "efficiency" in harness("compare", "benchmark_log", cwd=folder).stdout
    assert "write --set cards=2" in harness("net.yaml", "cards=2", cwd=folder, code=2).stderr


def test_other_braces_are_text():
    (job,) = plan("""command: [sh, -c, 'echo ${HOME} {{name}} {"a": {"b": 1}} {} && true']""")
    assert job.argv[2] == 'echo ${HOME} {name} {"a": {"b": 1}} {} && true'


def test_a_single_value_declares_what_a_fixed_command_does():
    (job,) = plan("command: torchrun fit.py\nmatrix: {batch_size: 4, precision: bf16, device_num: N1C8}")
    assert job.log == "train_log/work_net_bs4_bf16_MultiP_DP_N1C8_log"


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ("dynamic_bs4_fp32_DP_N1C1", "batch_size '4'"),
        ("dynamic_bs8_fp16_DP_N1C1", "precision 'fp16'"),
        ("dynamicTostatic_bs8_fp32_DP_N1C1", "type 'dynamicTostatic'"),
        ("dynamic_bs8_fp32_DP_N1C2", "cards '2'"),
    ],
)
def test_a_spec_that_the_command_ignores_is_refused(spec, field):
    folder = write("command: fit\nmatrix: {batch_size: 8}")
    assert f"net.yaml:1: {field} cannot be honoured" in refusal(folder, spec, config="net.yaml")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("name: a", 1, "command"),
        ("command: fit\nenvs: {}", 2, "did you mean 'env'"),
        ("command: fit {batchsize}", 1, "did you mean 'batch_size'"),
        ("command: fit {batch_size}", 1, "{batch_size} has no value"),
        ("command: fit {dataset}", 1, "add a 'dataset' key"),
        ("command: fit > log", 1, "without a shell"),
        ("command: fit\nsetup: |\n  make\n  ./convert", 2, "expected one command"),
        ("command: ''", 1, "expected a command"),
        ("command: fit\nmatrix: {bach_size: [1, 2]}", 1, "uses {bach_size}"),
        ("command: fit\nmatrix:\n  batch_size: []", 3, "expected a value"),
        ("command: fit\nmatrix:\n  precision: fp61", 3, "cannot be 'fp61'"),
        ("command: fit\nmatrix:\n  gpus: 2", 3, "built in"),
        ("command: fit\nmatrix:\n  cards: [1, 2]", 1, "no launcher is named"),
        ("command: fit\nmatrix:\n  cards: [1, two]", 3, "not 'two'"),
        ("command: fit\nmatrix:\n  cards: 0", 3, "not '0'"),
        ("command: fit\nmatrix:\n  cards: []", 3, "expected a number"),
        ("command: fit\nmatrix:\n  machines: 2", 3, "also needs 'cards'"),
        ("command: fit\nmatrix:\n  cards: 3\n  machines: 2", 4, "3 cannot be shared among 2"),
        ("command: fit\nmatrix:\n  cards: 12\n  cards_per_machine: 8", 4, "do not fill"),
        ("command: fit\nmatrix: {cards: 2, machines: 1, cards_per_machine: 2}", 2, "not both"),
        ("command: fit\nmatrix:\n  cards: 2\n  device_num: N1C2", 4, "not both"),
        ("command: fit\nenv: {A: {cards}}", 2, "quote it"),
        ("command: fit\nformat: no-such", 2, "no-such"),
        ("command: fit\nfolder: gone", 2, "not a folder"),
        ("command: fit\ntimeout: soon", 2, "soon"),
    ],
)
def test_bad_config_names_line_and_cause(text, line, cause):
    message = refusal(write(text), config="net.yaml")
    assert f"net.yaml:{line}: " in message and cause in message


@pytest.mark.parametrize(
    "text",
    [
        "name: n{a}{b}\ncommand: fit {a} {b}\nmatrix: {a: [1, 11], b: [1, 11]}",
        "command: fit {a}\nmatrix: {a: [x/y, z, x-y]}",
    ],
)
def test_two_benchmarks_never_share_a_name(text):
    assert "would both be called" in refusal(write(text), config="net.yaml")


def test_a_command_may_span_lines():
    folder = write("command: |\n  fit \\\n  a\n    b\n  --c 'd\n  e'\n")
    assert benchmark(folder, "--dry-run", config="net.yaml").stdout.endswith("fit a b --c 'd\ne'\n")


def test_a_configs_own_gpus_must_cover_its_cards():
    text = "command: fit\nmatrix: {device_num: N1C2}\nenv: {CUDA_VISIBLE_DEVICES: '%s'}"
    assert "CUDA_VISIBLE_DEVICES allows only 1" in refusal(write(text % "3"), config="net.yaml")
    for ids in ("3,4", ""):
        assert plan(text % ids)[0].env == {"CUDA_VISIBLE_DEVICES": ids}


def test_matrix_past_the_limit_is_refused():
    matrix = "".join(f"  k{i}: [1, 2]\n" for i in range(70))
    assert "past the limit of 100000" in refusal(write(f"command: fit\nmatrix:\n{matrix}"), config="net.yaml")


def test_every_command_of_a_config_runs(monkeypatch):
    calls = stand_in_python(monkeypatch)
    folder = write(
        "command: python fit {batch_size}\nmatrix: {batch_size: [1, 2]}\nsetup: [python build]\n"
        "profile: python profile\nversion: python -c x\npattern: 'ips: (?<speed>[0-9.]+)'"
    )
    records = json_lines(harness("net.yaml", "benchmark_train", cwd=folder).stdout)
    assert calls() == ["build", "profile", "fit 1", "build", "profile", "fit 2"]
    assert [(r["batch_size"], r["ips"], r["frame_version"]) for r in records] == [
        (1, 100, "9.1"),
        (2, 100, "9.1"),
    ]


@pytest.mark.parametrize(("example", "option"), [("pytorch", "torch_train.py"), ("caffe-time", ".prototxt")])
def test_examples_plan_from_any_folder(example, option, tmp_path):
    config = ROOT / f"configs/examples/{example}.yaml"
    job = timed_job(tmp_path, "--set", f"batch_size={8 if example == 'pytorch' else 64}", config=config)
    (file,) = (word for word in job.argv if word.endswith(option))
    assert Path(file).is_file()


def test_set_cannot_go_behind_a_label():
    folder = write("command: fit --bs {batch_size}\nmatrix: {batch_size: 8}")
    assert "another's name" in refusal(folder, "--set", "bs=4", config="net.yaml")
