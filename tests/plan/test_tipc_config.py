"""Reading TIPC's .txt configs and specs, and choosing the dialect."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from plan.plans import PROFILER, SPEC, benchmark, checkout, config_text, dry_run, refusal, timed_job
from support.programs import HARNESS, ROOT, TRAINER, harness


def test_native_honours_every_line():
    folder = checkout(
        "work", interpreter="python:my-python -u", weights="--weights:'a b'", spare="-o spare:1"
    )
    profiling, timed = dry_run(folder, "dynamicTostatic_bs12_fp16_DP_N1C1")
    assert timed.argv == [
        *["my-python", "-u", "train.py", "--seed", "1", "--static", "--device=gpu", "--epochs=3"],
        *["--weights=a b", "--precision=fp16", "--batch=12", "-o", "spare=1"],
    ]
    assert profiling.argv == [*timed.argv, f"--profiler_options={PROFILER}"]
    assert timed.env == {"FLAGS_a": "1", "FLAGS_b": "2"}
    assert timed.log == "train_log/work_Net_bs12_fp16_SingleP_DP_N1C1_d2sT_log"


def test_native_sweep_runs_batch_sizes_outermost_on_one_card():
    logs = [job.log for job in dry_run(checkout("work"), "--no-profiling")]
    assert logs == [
        f"train_log/work_Net_bs{batch}_{precision}_SingleP_DP_N1C1_log"
        for batch in (8, 16)
        for precision in ("fp32", "fp16")
    ]


@pytest.mark.parametrize("config", [ROOT / "configs/MobileNetV2.txt", "MobileNetV2"])
def test_shipped_config_uses_the_trainer_beside_the_harness(config):
    job = timed_job(checkout("PaddleClas"), SPEC, config=config)
    assert Path(job.argv[0]).samefile(TRAINER)
    assert {"--steps=100", "--batch_size=8", "--precision=fp32"} <= set(job.argv)
    assert any(re.match(r"--data=/.*fashion-mnist", word) for word in job.argv)
    assert job.log == "train_log/PaddleClas_cls_MobileNetV2_bs8_fp32_SingleP_DP_N1C1_log"


def test_mistyped_shipped_config_gets_the_nearest():
    assert "did you mean 'MobileNetV2'" in refusal(checkout("work"), config="MobilenetV2")


MESSY = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "comments": lambda text: text.replace("\n", "\n# a: note\n").encode(),
    "spaces": lambda text: text.replace("\n", " \t\n").replace("epoch:", "epoch : ").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", MESSY)
def test_messy_text_gives_the_clean_plan(form):
    folder = checkout("PaddleClas", weights="--weights:模型.pdparams")
    clean = benchmark(folder, "--dry-run").stdout
    assert "模型" in clean
    (folder / "config.txt").write_bytes(MESSY[form]((folder / "config.txt").read_text()))
    assert benchmark(folder, "--dry-run").stdout == clean


@pytest.mark.parametrize("weights", ["模型".encode("gbk"), "données".encode(), b"caf\xe9"])
def test_the_bytes_of_a_config_reach_the_command_whatever_its_comments_hold(weights):
    folder = checkout("PaddleClas", weights="--weights:WEIGHTS")
    config = folder / "config.txt"
    config.write_bytes(b"# caf\xe9s\n" + config.read_bytes().replace(b"WEIGHTS", weights))
    command = [HARNESS, "config.txt", "benchmark_train", "--dry-run"]
    assert b"--weights=" + weights in subprocess.check_output(command, cwd=folder)


@pytest.mark.parametrize(
    ("changes", "line", "cause"),
    [
        ({"header": None}, 1, "expected a header"),
        ({"model": "model_name:"}, 2, "expected model_name:NAME"),
        ({"model": "model_name:../up"}, 2, "cannot be part of a file name"),
        ({"interpreter": "python:null"}, 3, "expected the program"),
        ({"device": "--device gpu"}, 5, "expected KEY:VALUE"),
        ({"weights": None}, 14, "write null:null"),
        ({"weights": "a:1\nb:2"}, 16, "none may be added"),
        ({"batch_option": "null:null"}, 9, "the batch size cannot be honoured"),
        ({"trainer": "trainer:pact_train"}, 15, "chooses 'pact_train'"),
        ({"train": "norm_train:null"}, 16, "expected the trainer's arguments"),
        ({"train": "norm_train:train.py 'open"}, 16, "a quote is not closed"),
        ({"batch_size": "batch_size:8|x"}, 21, "not 'x'"),
        ({"batch_size": None}, 20, "a sweep needs"),
        ({"fp_items": "fp_items:fp61"}, 22, "cannot be 'fp61'"),
        ({"length": "epoch:many"}, 23, "expected a whole number"),
        ({"length": None}, 20, "expected a length"),
        ({"own": "epoch:4"}, 24, "on line 23 already"),
        ({"own": "dataset:fashion-mnst"}, 24, "did you mean 'fashion-mnist'"),
        ({"own": "device_num:N1C1|two"}, 24, "not 'two'"),
        ({"flags": "flag:A=1"}, 25, "did you mean 'flags'"),
        ({"flags": "flags:A=1;B"}, 25, "expected NAME=VALUE"),
        ({"flags": "flags:A=\0"}, 25, "NUL"),
    ],
)
def test_bad_config_names_line_and_cause(changes, line, cause):
    message = refusal(checkout("work", **changes))
    assert f"config.txt:{line}: " in message and cause in message


def test_line_numbers_count_blank_lines():
    assert "config.txt:25: " in refusal(checkout("work", length="\n\nepoch:many"))


def test_another_dialects_line_only_warns():
    folder = checkout("work", own="num_workers:4")
    assert "does not use 'num_workers' on line 24" in benchmark(folder, SPEC, "--dry-run").stdout


def test_sweep_past_the_limit_is_refused():
    folder = checkout("work", batch_size="batch_size:" + "|".join(map(str, range(1, 50002))))
    assert "100002 runs are past the limit of 100000" in refusal(folder)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("dynamic_8_fp32_DP_N1C1", "such as bs8"),
        ("dynamic_bs0_fp32_DP_N1C1", "not '0'"),
        ("dynamic_bs99999999999999999999_fp32_DP_N1C1", "whole number from 1"),
        ("dynamic_bs8_fp32_a/b_N1C1", "the mode must be"),
        ("dynamic_bs8_fp32_DP_N1C0", "such as N1C1"),
        ("dynamic_bs8_fp32_DP_N2C3", "cannot be shared"),
        ("dynamic_bs8_bf16_DP_N1C1", "config.txt:22: bf16 cannot be honoured"),
    ],
)
def test_bad_spec_is_explained(spec, cause):
    assert cause in refusal(checkout("work"), spec)


def test_null_precision_is_fp32_and_the_mode_is_a_label():
    job = timed_job(checkout("PaddleOCR"), "dynamic_bs8_null_DP2-MP2_N1C1")
    assert job.log == "train_log/PaddleOCR_Net_bs8_fp32_DP2-MP2_N1C1_log"


def test_other_modes_are_refused():
    done = harness("config.txt", "lite_train_lite_infer", cwd=checkout("PaddleClas"), code=2)
    assert "only benchmark_train is supported" in done.stderr


def test_dialect_comes_from_flag_then_layout_then_name():
    folder = checkout("PaddleOCR", own="repeat:1")
    assert "--precision=fp32" in timed_job(folder, SPEC).argv
    (folder / "ppdet").mkdir()
    assert "--enable_ce=True" in timed_job(folder, SPEC).argv
    assert timed_job(folder, SPEC, "--dialect", "PaddleGAN").env["FLAGS_cudnn_deterministic"] == "True"
    assert "did you mean 'PaddleGAN'" in refusal(folder, SPEC, "--dialect", "PaddleGan")


def test_two_layouts_at_once_are_not_guessed_between():
    folder = checkout("work")
    (folder / "ppgan").mkdir()
    (folder / "ppocr").mkdir()
    assert "choose with --dialect" in refusal(folder, SPEC)


def test_a_tipc_checkout_with_no_dialect_is_not_run_by_native_rules():
    folder = checkout("PaddleNew")
    (folder / "test_tipc").mkdir()
    assert "no dialect is known" in refusal(folder, SPEC)
    assert "SingleP" in timed_job(folder, SPEC, "--dialect", "native").log
    assert "SingleP" in timed_job(folder, SPEC, config="MobileNetV2").log


@pytest.mark.parametrize("config", ["config.txt", "test_tipc/config.txt"])
def test_a_checkouts_config_is_not_run_from_another_folder(config):
    folder, elsewhere = checkout("PaddleClas"), checkout("work")
    (folder / "test_tipc").mkdir()
    (folder / "config.txt").rename(folder / config)
    assert f"belongs to {folder}: " in refusal(elsewhere, SPEC, config=folder / config)
    job = timed_job(elsewhere, SPEC, "--checkout", folder, config=folder / config)
    assert job.log == "train_log/PaddleClas_Net_bs8_fp32_DP_N1C1_log"


def test_a_spec_in_the_modes_place_is_explained():
    assert (
        f"CONFIG benchmark_train {SPEC}" in harness("config.txt", SPEC, cwd=checkout("work"), code=2).stderr
    )


def test_a_no_break_space_is_pointed_out():
    folder = checkout("work", train="norm_train:train.py -o\xa0amp=False")
    assert "no-break space" in benchmark(folder, SPEC, "--dry-run").stdout


def test_paths_in_a_dialect_start_from_its_folder():
    folder = checkout("work")
    (folder / "ci").mkdir()
    (folder / "ci/ours.yaml").write_text("extends: base.yaml")
    (folder / "ci/base.yaml").write_text("extends: PaddleOCR\ncheckout_data: photos.yaml")
    (folder / "ci/photos.yaml").write_text("files: [{sources: list.txt}]")
    (folder / "ci/list.txt").write_text("a.jpg 0")
    harness("prepare", "config.txt", "benchmark_train", "--dialect", "ci/ours.yaml", cwd=folder)
    assert (folder / "list.txt").read_text() == "a.jpg 0"


@pytest.mark.parametrize(
    ("line", "cause"),
    [("keyword: ''", "the analyser needs a keyword"), ("variables: export A=1", "expected NAME=VALUE")],
)
def test_bad_dialect_names_line_and_cause(line, cause):
    folder = checkout("work")
    (folder / "ours.yaml").write_text(f"extends: PaddleOCR\n{line}")
    assert f"ours.yaml:2: {cause}" in refusal(folder, SPEC, "--dialect", "ours.yaml")


def test_nlp_works_in_tests_from_either_folder():
    root = checkout("PaddleNLP")
    (root / "tests").mkdir()
    from_root = benchmark(root, SPEC, "--dry-run").stdout
    from_tests = benchmark(root / "tests", SPEC, "--dry-run", config="../config.txt").stdout
    assert from_root == f"cd {root}/tests\n\n{from_tests}"
    assert "index/PaddleNLP_Net_" in from_tests


def test_a_folder_with_spaces_stays_one_argument():
    folder = checkout("PaddleClas").rename(Path("PaddleClas's copy").absolute())
    assert any(word.startswith(f"--output={folder}/test_tipc/") for word in timed_job(folder, SPEC).argv)


def test_a_users_dialect_needs_no_rebuild(tmp_path):
    (tmp_path / "dialects").mkdir()
    dialect = tmp_path / "dialects/Ours.yaml"
    dialect.write_text("extends: PaddleOCR\nrecognise: {names: ours}\ncommand: '{TRAIN} {BS} -n {cards*2}'\n")
    folder, env = checkout("ours"), {"BENCHMARK_TRAIN_PATH": tmp_path}
    assert timed_job(folder, SPEC, env=env).argv == [
        "python",
        "train.py",
        "--seed",
        "1",
        "--batch=8",
        "-n",
        "2",
    ]
    dialect.write_text(dialect.read_text().replace("cards", "crads"))
    assert "Ours.yaml:3: there is no placeholder 'crads'; did you mean 'cards'" in refusal(
        folder, SPEC, env=env
    )


@pytest.mark.parametrize(
    ("repo", "limits"),
    [
        ("PaddleClas", ["5 min 00 s", "5 min 00 s"]),
        ("PaddleDetection", ["5 min 00 s", "5 min 00 s"]),
        *[(repo, ["5 min 00 s", None]) for repo in ("PaddleSeg", "PaddleVideo", "PaddleGAN", "PaddleSpeech")],
        *[(repo, [None, None]) for repo in ("Paddle3D", "PaddleOCR", "PaddleNLP")],
    ],
)
def test_time_limits_are_upstreams(repo, limits):
    assert [job.limit for job in dry_run(checkout(repo), SPEC)] == limits


def test_clas_gives_four_machines_ten_minutes():
    job = timed_job(checkout("PaddleClas"), "dynamic_bs8_fp32_DP_N4C32", env={"PADDLE_NNODES": 4})
    assert job.limit == "10 min 00 s"


def test_profiling_timer_only_counts_where_upstream_reads_it():
    seg, ocr = checkout("PaddleSeg"), checkout("PaddleOCR")
    assert [job.kind for job in dry_run(seg, SPEC, env={"PROFILING_TIMER_ONLY": "no"})] == ["timed"]
    assert len(dry_run(ocr, SPEC, env={"PROFILING_TIMER_ONLY": "no"})) == 2
    for job in dry_run(seg, env={"PROFILING_TIMER_ONLY": "False"}):
        assert (f"--profiler_options={PROFILER};timer_only=False" in job.argv) == (job.kind == "profiling")


def test_config_is_never_modified():
    folder = checkout("PaddleClas")
    dry_run(folder, SPEC, "--set", "epoch=2")
    assert (folder / "config.txt").read_text() == config_text("PaddleClas")


def test_every_data_recipe_names_shipped_data_sets():
    shipped = {path.stem for path in (ROOT / "prepare/datasets").glob("*.yaml")}
    dialects = [yaml.safe_load(path.read_text()) for path in (ROOT / "configs/dialects").glob("*.yaml")]
    recipes = [piece for dialect in dialects for piece in dialect.get("checkout_data", [])]
    named = {
        name for piece in recipes for name in (piece if isinstance(piece, str) else piece["then"]).split()
    }
    assert named and named <= shipped
