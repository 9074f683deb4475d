"""The options that adapt a plan: the card pool, machines, --device, --set and --timeout."""

import json
import subprocess
from pathlib import Path

import pytest

from plan.plans import SPEC, STEPS, benchmark, checkout, dry_run, refusal, stand_in_python, timed_job
from support.programs import harness, run

TWO_CARDS = "dynamic_bs8_fp32_DP_N1C2"
TWO_MACHINES = "dynamic_bs8_fp32_DP_N2C4"


def test_cards_are_taken_from_the_pool():
    job = timed_job(checkout("PaddleClas"), TWO_CARDS, "--gpus", "5,3,7", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "--devices=5,3" in job.argv and job.env["CUDA_VISIBLE_DEVICES"] == "5,3"


@pytest.mark.parametrize("repo", ["PaddleClas", "PaddleNLP", "work"])
def test_one_card_is_the_first_inherited(repo):
    jobs = dry_run(checkout(repo), SPEC, env={"CUDA_VISIBLE_DEVICES": "GPU-ab12,4"})
    assert [job.env["CUDA_VISIBLE_DEVICES"] for job in jobs] == ["GPU-ab12", "GPU-ab12"]


@pytest.mark.parametrize("hidden", ["", "-1", "NoDevFiles"])
def test_an_empty_pool_leaves_only_the_cpu(hidden):
    env = {"CUDA_VISIBLE_DEVICES": hidden}
    assert "--device cpu" in refusal(checkout("PaddleClas"), SPEC, env=env)
    assert "allows none" in refusal(checkout("PaddleGAN", device="##"), TWO_CARDS, env=env)
    assert timed_job(checkout("PaddleGAN", device="##"), SPEC, env=env).env["CUDA_VISIBLE_DEVICES"] == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--gpus", "0,0"], "names 0 twice"),
        (["--gpus", "0-3"], "such as 0,1"),
        (["--gpus", "0,1", "--device", "cpu"], "contradict"),
        (["--device", "tpu"], "expected cpu, gpu or auto"),
        (["--hosts", "a,a"], "names a twice"),
        (["--hosts", "n[3-1]"], "such as [01-04,7]"),
        (["--hosts", "n[1-999999999]"], "past the limit"),
        (["--hosts=-x"], "not a host name"),
        (["--skip_steps", "-1"], "0 or more"),
        (["--set", "epoch"], "KEY=VALUE"),
        (["--set", "epoc=1"], "did you mean 'epoch'"),
        (["--set", "epoch=x"], "after --set, expected a whole number"),
        (["--set", "batch=2"], "another's name"),
        (["--set", "batch_size=2"], "change the spec"),
        (["--format", "no-such"], "no-such"),
        (["--repo-name", "a/b"], "file name"),
    ],
)
def test_bad_option_is_explained(arguments, cause):
    assert cause in refusal(checkout("PaddleClas"), TWO_CARDS, *arguments)


@pytest.mark.parametrize(
    ("arguments", "env", "start", "word"),
    [
        (["--hosts", "a,b,c"], {}, "mpirun", "a:1,b:1"),
        (["--hosts", "./hosts"], {}, "mpirun", "a:1,b:1"),
        ([], {"SLURM_JOB_NODELIST": "n[09-10,12],gpu1"}, "srun", "--nodelist=n09,n10"),
        ([], {"PADDLE_NNODES": 2}, "python", "--gpus=0,1"),
        ([], {"PADDLE_TRAINER_ENDPOINTS": "a:1,b:1,a:2,b:2"}, "python", "--gpus=0,1"),
    ],
)
def test_several_machines_come_from_a_supplier(arguments, env, start, word):
    folder = checkout("PaddleOCR")
    (folder / "hosts").write_text("# ours\na slots=8\n\nb\n")
    job = timed_job(folder, TWO_MACHINES, *arguments, env=env)
    assert job.argv[0] == start and word in job.argv
    assert job.env.get("PADDLE_NNODES") == (None if start == "python" else "2")
    assert job.unset == []


@pytest.mark.parametrize(
    "text", ["a:8\nb:8\n", "a\na\nb\nb\n", "a , b # ours\n", "# ours\ra\rb\r", "a x\r\n b slots=2,3\r\n"]
)
def test_host_files_as_people_and_schedulers_write_them(text):
    folder = checkout("PaddleOCR")
    (folder / "hosts").write_bytes(text.encode())
    job = timed_job(folder, TWO_MACHINES, "--hosts", "hosts")
    assert "a:1,b:1" in job.argv and job.env["PADDLE_MASTER"] == "a:29500"


def test_several_cards_need_a_launcher_which_our_trainer_gets_by_itself():
    assert "name a launcher" in refusal(checkout("work"), TWO_CARDS)
    assert "torch.distributed.run" in timed_job(checkout("work", own="launcher:torchrun"), TWO_CARDS).argv
    assert timed_job(checkout("work"), TWO_CARDS, config="MobileNetV2").argv[0] == "mpirun"
    assert "name a launcher" in refusal(
        checkout("work"), TWO_CARDS, "--launcher", "local", config="MobileNetV2"
    )


def test_a_launcher_added_to_one_card_makes_another_benchmark():
    assert "work_Net_mpirun_bs8" in timed_job(checkout("work"), SPEC, "--launcher", "mpirun").log
    assert "work_Net_bs8" in timed_job(checkout("work", own="launcher:mpirun"), SPEC).log


def test_slurm_finds_its_own_machines_and_gpus():
    job = timed_job(checkout("work"), TWO_MACHINES, "--launcher", "slurm", env={"CUDA_VISIBLE_DEVICES": "3"})
    assert {"--nodes=2", "--gres=gpu:2"} <= set(job.argv) and "CUDA_VISIBLE_DEVICES" not in job.env


def test_paddle_on_two_cpu_cards_starts_two_processes():
    job = timed_job(checkout("PaddleOCR"), TWO_CARDS, "--device", "cpu")
    assert "--nproc_per_node=2" in job.argv
    assert (job.env["CUDA_VISIBLE_DEVICES"], job.env["PADDLE_DISTRI_BACKEND"]) == ("-1,-1", "gloo")


@pytest.mark.parametrize(
    "env", [{}, {"PADDLE_NNODES": 4}, {"PADDLE_NNODES": "1:2"}, {"SLURM_JOB_NODELIST": "n1"}]
)
def test_another_number_of_machines_is_refused(env):
    assert "needs 2 machines" in refusal(checkout("PaddleOCR"), TWO_MACHINES, env=env)


def test_one_card_on_each_of_two_machines_still_uses_the_launcher():
    job = timed_job(checkout("PaddleOCR"), "dynamic_bs8_fp32_DP_N2C2", env={"PADDLE_NNODES": 2})
    assert "paddle.distributed.launch" in job.argv


def test_cluster_variables_cannot_enlarge_a_run():
    job = timed_job(checkout("PaddleOCR"), TWO_CARDS, env={"PADDLE_NNODES": 4, "PADDLE_DEVICES": "6,7"})
    assert sorted(job.unset) == ["PADDLE_DEVICES", "PADDLE_NNODES"]


def test_device_cpu_changes_every_mention_and_hides_the_gpus():
    folder = checkout("PaddleOCR", device="use_gpu:True|False", train="norm_train:t.py --device gpu --ngpu=1")
    job = timed_job(folder, SPEC, "--device", "cpu")
    assert job.argv[:6] == ["python", "t.py", "--device", "cpu", "--ngpu=0", "use_gpu=False"]
    assert job.env["CUDA_VISIBLE_DEVICES"] == ""


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("epoch=7", "--epochs=7"),
        ("epochs=7", "--epochs=7"),
        ("num_workers=5", "loader.num_workers=5"),
        ("DataLoader.Train.loader.num_workers=5", "loader.num_workers=5"),
        ("seed=9", "--seed 9"),
        ("weights=http://a/b=c", "--weights=http://a/b=c"),
        ("Arch.class_num=10", "num_workers=2 -o Arch.class_num=10"),
        ("--new=1", "num_workers=2 --new=1"),
        ("python=python3", "python3 t.py"),
    ],
)
def test_set_reaches_both_commands(setting, words):
    folder = checkout("PaddleClas", train="norm_train:t.py --seed 1 -o DataLoader.Train.loader.num_workers=0")
    jobs = dry_run(folder, SPEC, f"--set={setting}")
    assert [" ".join(job.argv).count(words) for job in jobs] == [1, 1]


def test_a_length_that_no_option_would_carry_is_refused():
    folder = checkout("PaddleOCR", length_option="null:null")
    assert ":7: --set epoch has no effect" in refusal(folder, SPEC, "--set", "epoch=5")


def test_set_changes_and_adds_variables():
    job = timed_job(checkout("work"), SPEC, "--set", "FLAGS_a=x y", "--set", "OMP_NUM_THREADS=2")
    assert job.env == {"FLAGS_a": "x y", "FLAGS_b": "2", "OMP_NUM_THREADS": "2"}


def test_set_narrows_a_sweep():
    jobs = dry_run(
        checkout("PaddleOCR"), "--set", "batch_size=2|4", "--set", "fp_items=fp16", "--set", "device_num=N1C2"
    )
    assert [job.log for job in jobs] == [f"train_log/PaddleOCR_Net_bs{n}_fp16_DP_N1C2_log" for n in (2, 4)]


def test_timeout_replaces_both_limits():
    assert [job.limit for job in dry_run(checkout("PaddleSeg"), SPEC, "--timeout", "20")] == ["20 s", "20 s"]


def test_pasted_dry_run_does_what_the_harness_does(monkeypatch):
    calls = stand_in_python(monkeypatch, 'printf "[%s]" "$FLAGS_a" "$PADDLE_NNODES" "$@"; echo; echo ips: 1')
    monkeypatch.setenv("PADDLE_NNODES", "4")
    folder = checkout("PaddleOCR", flags='flags:FLAGS_a="it\'s $HOME"', weights="--weights:'a;b *'")
    script = benchmark(folder, TWO_CARDS, "--dry-run").stdout
    assert calls() == []
    pasted = subprocess.run(
        ["sh", "-c", script], cwd=folder, capture_output=True, text=True, check=True
    ).stdout
    benchmark(folder, TWO_CARDS, code=None)
    (log,) = (folder / "benchmark_log/train_log").iterdir()
    assert pasted == log.read_text() and pasted.startswith("[it's $HOME][]")


def test_config_hash_follows_the_config_and_not_the_place(monkeypatch):
    stand_in_python(monkeypatch)

    def config_hash(folder, *arguments):
        return json.loads(benchmark(folder, SPEC, "--no-profiling", *arguments).stdout)["config_hash"]

    here = checkout("PaddleClas")
    first = config_hash(here)
    assert config_hash(here, "--set", "FLAGS_a=2") != first
    assert config_hash(here, "--skip_steps", "5") != first
    assert config_hash(here.rename(here.with_name("PaddleClas-b")), "--gpus", "3") == first


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["--", "python", "-u", "tools/fit.py"], "R_fit"),
        (["--", "python3", "-m", "pkg.fit"], "R_pkg.fit"),
        (["--", "/opt/caffe", "time"], "R_caffe"),
        (["--name", "n", "--spec", TWO_CARDS, "--", "torchrun"], "R_n_bs8_fp32_MultiP_DP_N1C2"),
    ],
)
def test_a_bare_command_is_named(arguments, name):
    assert f"index/{name}_speed\n" in harness("run", "--dry-run", "--repo-name", "R", *arguments).stdout


@pytest.mark.parametrize(
    ("line", "words"), [("use_gpu:null|null", []), ("--device:null", ["--device=cpu"]), ("##", [])]
)
def test_device_cpu_with_no_device_written(line, words):
    argv = timed_job(checkout("work", device=line), SPEC, "--device", "cpu").argv
    assert argv[4 : argv.index("--epochs=3")] == words


def test_a_hybrid_mode_is_recorded_as_upstream_does(monkeypatch):
    stand_in_python(monkeypatch)
    record = json.loads(benchmark(checkout("PaddleNLP"), "dynamic_bs8_fp32_DP2-MP2_N1C4").stdout)
    assert (record["model_name"], record["run_mode"]) == ("Net_bs8_fp32_DP2-MP2", "Collective")


@pytest.mark.parametrize(("repo", "branch"), [("PaddleClas", "given"), ("PaddleGAN", "own")])
def test_branch_comes_from_the_variable_or_from_git(monkeypatch, repo, branch):
    stand_in_python(monkeypatch)
    folder = checkout(repo)
    run("git", "init", "-q", "-b", "own", folder)
    run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "x", cwd=folder)
    record = json.loads(benchmark(folder, SPEC, env={"model_branch": "given"}).stdout)
    assert (record["model_branch"], record["frame_version"], record["frame_commit"]) == (branch, "9.1", "abc")


def test_matting_log_is_read_with_its_edit_and_saved_without(monkeypatch):
    stand_in_python(monkeypatch, STEPS.replace("ips: ", "ips="))
    folder = checkout("PaddleSeg", flags="flags:null\nlog_iters:1;task:mat")
    assert json.loads(benchmark(folder, SPEC).stdout)["ips"] == 100
    (log,) = (folder / "benchmark_log/train_log").iterdir()
    assert "ips=100.0" in log.read_text()


def test_an_operator_is_built_in_its_folder_before_the_run(monkeypatch):
    stand_in_python(monkeypatch, f'echo "${{PWD##*/}} $1" >> {Path("order").absolute()}; {STEPS}')
    folder = checkout("PaddleDetection", model="model_name:dino_r50_4scale_1x_coco")
    (folder / "ppdet/modeling/transformers/ext_op").mkdir(parents=True)
    benchmark(folder, SPEC, "--no-profiling")
    assert Path("order").read_text() == "ext_op setup_ms_deformable_attn_op.py\nPaddleDetection train.py\n"


def test_prepare_lets_a_model_without_a_recipe_go_on():
    done = harness("prepare", "config.txt", "benchmark_train", cwd=checkout("PaddleNLP"))
    assert "warning" in done.stderr
