"""The CUDA back end: on a GPU where there is one, and over the stand-in for NVIDIA's libraries."""

import os
import re
import runpy
import shutil
from pathlib import Path

import pytest

from support.programs import BIN, BUILD, ROOT, SANITIZED, TRAINER, require_tool, run
from trainer.test_parallel import MPI, PLAIN, mpirun
from trainer.trainer_runs import HEAD, SMALL, command, losses, metrics, read_dump, settings, write_idx

MODULE = "reference_train_cuda.so"
STAND_IN = BUILD / "fake-cuda"
EXACT = {"NVIDIA_TF32_OVERRIDE": "0"}
ALL_OF_CUDNN = (
    "cudnnFindConvolutionBackwardFilterAlgorithmEx cudnnBatchNormalizationBackwardEx cudnnPoolingForward"
)


def install(*modules):
    """The programs in bin/, where they find these modules."""
    Path("bin").mkdir()
    for program in (TRAINER, BUILD / "gpu_conformance"):
        shutil.copy(program, "bin")
    for module in (*modules, BIN / "reference_train_mpi.so"):
        if module.exists():
            Path("bin", module.name).symlink_to(module)


def need_toolkit():
    if not (STAND_IN / MODULE).exists():
        assert not os.environ.get("REQUIRE_TEST_TOOLS"), "the CUDA toolkit and cuDNN 9 were not found"
        pytest.skip("skipped CUDA: built without the toolkit")


@pytest.fixture
def stand_in(monkeypatch):
    need_toolkit()
    install(STAND_IN / MODULE)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_IN))


def train(*options, device="gpu", code=0, env=None, launcher=(), **what):
    words = [word for word in command("--threads=1", *options, **what)[1:] if word != "--device=cpu"]
    return run(*launcher, "bin/reference_train", *words, f"--device={device}", code=code, env=env)


def warnings(done):
    return [text for text in re.findall(r"^warning: (.+)$", done.stdout, re.M) if "synthetic" not in text]


def assert_same_dump(expected):
    for name, values in read_dump().items():
        assert abs(values - expected[name]).max() <= 1e-4 * abs(expected[name]).max(), name


def test_the_gpu_conforms():
    if not (BIN / MODULE).exists():
        pytest.skip("skipped CUDA: this build has no module")
    install(BIN / MODULE)
    done = run("bin/gpu_conformance", code=None)
    if done.returncode == 77:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitized build has no CUDA module")
def test_the_module_links_and_the_program_needs_none_of_its_libraries():
    need_toolkit()
    needs = run(require_tool("readelf"), "-d", BIN / MODULE).stdout
    assert all(name in needs for name in ("libcudart", "libcublas", "libcudnn"))
    assert "nccl" not in needs and "libcuda.so" not in needs
    assert not re.search("libcu(da|blas|dnn)", run("ldd", TRAINER).stdout)


@pytest.mark.parametrize("precision", ["tf32", "fp32", "fp16", "bf16"])
def test_conforms_over_the_stand_in(stand_in, precision):
    variants = [precision, f"{precision}-cudnn"]
    variants += {"tf32": [], "fp32": ["fp32-deterministic", "fp32-own"]}.get(precision, [f"{precision}-own"])
    passed = run("bin/gpu_conformance", *variants).stdout.splitlines()
    assert sorted(passed) == sorted(f"{variant}: passed" for variant in variants)


@pytest.mark.parametrize("call", ALL_OF_CUDNN.split())
def test_the_check_fails_if_cudnn_declines_a_usual_layer(stand_in, call):
    done = run("bin/gpu_conformance", "fp32-cudnn", "bf16-cudnn", env={"STAND_IN_REFUSE": call}, code=1)
    assert done.stdout.count("FAILED: cuDNN declined layer") == 2


def test_the_own_engine_asks_nothing_of_cudnn(stand_in):
    model = SMALL.replace("{type: relu}", "{type: max_pool, kernel: 2}")
    env = {"STAND_IN_REFUSE": ALL_OF_CUDNN, "STAND_IN_STATUS": 3005}
    assert settings(train("--steps=1", "--engine=own", model=model, env=env))["engine"] == "own"


def test_conforms_without_cudnn_graphs_or_pinning_and_a_sample_at_a_time(stand_in):
    refused = f"{ALL_OF_CUDNN} cudaGraphInstantiateWithFlags cudaHostRegister"
    env = {"STAND_IN_REFUSE": refused, "STAND_IN_MEMORY": 200000}
    done = run("bin/gpu_conformance", "fp32-deterministic", env=env)
    assert done.stdout == "fp32-deterministic: passed\n"
    assert "warning: the batches cannot be pinned" in done.stderr


def test_epochs_give_the_cpus_results_with_more_classes_than_lanes(stand_in):
    write_idx(count=46, wrong={35})
    options = "--epochs=2", "--batch_size=4", "--dump=dump"
    model = SMALL.replace("channels: 4", "channels: 70").replace("repeat: 2", "bias: false")
    on_cpu = train(*options, device="cpu", model=model, data=".")
    expected = read_dump()
    on_gpu = train(*options, model=model, data=".", env=EXACT)
    assert_same_dump(expected)
    assert losses(on_gpu) == pytest.approx(losses(on_cpu), abs=1e-4)
    for name in ("train_accuracy", "validation_loss", "validation_accuracy"):
        assert metrics(on_gpu)[name] == pytest.approx(metrics(on_cpu)[name], abs=1e-4)


def test_a_step_is_one_graph_and_its_batch_arrives_pinned_during_the_step_before(stand_in):
    head = HEAD.replace("height: 8, width: 8", "height: 40, width: 40")
    model = "layers: [{type: avg_pool, kernel: 20}, {type: linear, channels: 4}]"
    done = train(
        "--steps=5", "--batch_size=4", device="auto", head=head, model=model, env={"STAND_IN_COUNTS": 1}
    )
    assert "graph_launches=5 pinned_uploads=6 overlapped_uploads=5" in done.stderr
    assert "device: gpu, count: 1, name: Stand-in" in done.stdout and not warnings(done)


@pytest.mark.parametrize(
    ("option", "env", "expected"),
    [
        ("--engine=cudnn", {}, {"tf32": "on", "engine": "cudnn", "cuda_graphs": "on"}),
        ("--engine=gemm", EXACT, {"tf32": "off", "engine": "gemm"}),
        ("--precision=fp32", {"STAND_IN_CAPABILITY": 75}, {"tf32": "off", "compute_capability": "7.5"}),
        ("--precision=fp16", {}, {"tf32": "off", "loss_scaling": "dynamic"}),
    ],
)
def test_the_log_says_how_it_computed(stand_in, option, env, expected):
    assert settings(train("--steps=1", "--batch_size=2", option, env=env)).items() >= expected.items()


@pytest.mark.parametrize(
    ("env", "warning", "setting"),
    [
        ({"STAND_IN_REFUSE": ALL_OF_CUDNN}, "cuDNN declined layer", ("layers_declined_by_cudnn", "3")),
        ({"STAND_IN_REFUSE": "cudaGraphInstantiateWithFlags"}, "no CUDA graph", ("cuda_graphs", "off")),
        ({"STAND_IN_CUDNN": 90000}, "cuDNN 9.0 differs from its header", ("cudnn", "9.0.0")),
    ],
)
def test_a_slower_way_is_never_taken_silently(stand_in, env, warning, setting):
    done = train("--steps=1", "--batch_size=2", env=env)
    assert [text.startswith(warning) for text in warnings(done)] == [True]
    assert setting in settings(done).items()


def test_layers_that_are_timed_without_a_graph_say_so(stand_in):
    env = {"STAND_IN_REFUSE": "cudaGraphInstantiateWithFlags"}
    done = train("--iterations=2", "--batch_size=2", verb="time", env=env)
    assert "the layers' times include launches" in done.stderr


@pytest.mark.parametrize(
    ("option", "env", "message"),
    [
        ("--engine=winograd", {}, "the engines auto, cudnn, gemm and own, not 'winograd'"),
        ("--engine=cudnn", {"STAND_IN_REFUSE": ALL_OF_CUDNN}, "cuDNN has no algorithm"),
        (
            "--precision=bf16",
            {"STAND_IN_CAPABILITY": 75},
            "compute capability 7.5 is too old; bf16 needs 8.0",
        ),
        ("--batch_size=9000", {"STAND_IN_LARGEST_BLOCK": 5 << 20}, "CUDA error: out of memory"),
    ],
)
def test_what_the_card_cannot_do_is_an_error(stand_in, option, env, message):
    done = train("--steps=1", option, device="auto", env=env, code=2)
    assert message in done.stderr and not losses(done)


@pytest.mark.parametrize("call", ALL_OF_CUDNN.split())
def test_a_broken_install_of_cudnn_is_an_error_and_no_declined_layer(stand_in, call):
    model = SMALL.replace("{type: relu}", "{type: max_pool, kernel: 2}")
    for status, broken in {3004: False, **dict.fromkeys(range(3005, 3010), True), 3010: False}.items():
        env = {"STAND_IN_REFUSE": call, "STAND_IN_STATUS": status}
        done = train(
            "--steps=1", "--batch_size=2", device="auto", model=model, env=env, code=2 if broken else 0
        )
        assert ("CUDNN_STATUS" in done.stderr, "cuDNN declined" in done.stdout) == (broken, not broken)


@pytest.mark.parametrize(
    ("env", "reason", "warns"),
    [
        ({"STAND_IN_DRIVER_ERROR": 100}, "no CUDA-capable device is detected", False),
        ({"STAND_IN_DRIVER_ERROR": 803}, "error 803 in cuInit", True),
        ({"STAND_IN_CAPABILITY": 70}, "compute capability 7.0 is too old", True),
        ({"STAND_IN_CUDNN": 100100}, "cuDNN 10.1 differs from its header 9.", True),
        ({"STAND_IN_REFUSE": "launch_add"}, "in the add kernel", True),
    ],
)
def test_without_a_working_card_auto_takes_the_cpu_and_gpu_is_an_error(stand_in, env, reason, warns):
    done = train("--steps=1", device="auto", env=env)
    assert "device: cpu" in done.stdout and not done.stderr
    assert [reason in text for text in warnings(done)] == [True] * warns
    assert reason in train("--steps=1", env=env, code=2).stderr
    assert re.search(f"^gpu_error: .*{reason}", run("bin/reference_train", "info", env=env).stdout, re.M)


def test_the_module_is_loaded_only_where_there_is_a_card(stand_in):
    Path("bin", MODULE).unlink()
    Path("bin", MODULE).write_text("not a library")
    assert not warnings(train("--steps=1", device="auto", env={"STAND_IN_DRIVER_ERROR": 100}))
    assert f"cannot load {MODULE}" in warnings(train("--steps=1", device="auto"))[0]


def test_info_describes_the_card(stand_in):
    printed = run("bin/reference_train", "info").stdout
    assert "gpu: Stand-in\ncompute_capability: 8.0\n" in printed and "gpu_error" not in printed


@pytest.fixture
def two_ranks(stand_in):
    launcher = mpirun(2)
    if "ncclAllReduce" not in (STAND_IN / "libcuda.so.1").read_text("latin-1"):
        pytest.skip("built without NCCL")
    return launcher


def test_two_cards_give_the_weights_of_one_with_their_whole_batch(two_ranks):
    options = "--steps=2", "--learning_rate=0.02", "--dump=dump"
    train(*options, "--batch_size=2", device="cpu", model=PLAIN)
    expected = {name: values for name, values in read_dump().items() if ":" in name}
    env = {**MPI, **EXACT, "STAND_IN_CARDS": 2, "STAND_IN_COUNTS": 1}
    done = train(*options, "--batch_size=1", model=PLAIN, launcher=two_ranks, env=env)
    dump = read_dump()
    for name, values in expected.items():
        assert abs(dump[name] - values).max() <= 1e-4 * abs(values).max(), name
    assert "graph_launches=6" in done.stderr and settings(done)["all_reduce"].startswith("NCCL 2.")
    assert 0 < metrics(done)["communication_exposed_ms"] <= metrics(done)["communication_ms"]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"STAND_IN_CARDS": 1}, "ranks 0 and 1 have the same GPU"),
        ({"STAND_IN_CARDS": 2, "STAND_IN_REFUSE": "ncclGetUniqueId"}, "NCCL"),
    ],
)
def test_ranks_that_cannot_connect_end_the_job(two_ranks, env, message):
    done = train("--steps=1", "--batch_size=2", launcher=two_ranks, env={**MPI, **env}, code=None)
    assert done.returncode and message in done.stderr and not losses(done)


def test_the_gpu_check_finds_the_batch_norms_among_the_timed_layers(stand_in):
    script = runpy.run_path(str(ROOT / "bench" / "gpu_check.py"))
    log = train("--iterations=2", "--batch_size=2", verb="time").stdout
    whole, norm = script["pass_and_norm_ms"](log)
    assert 0 < norm < whole
    assert "\ncompute_capability: " in run("bin/reference_train", "info").stdout
