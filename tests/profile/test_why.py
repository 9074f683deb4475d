"""`why` on made-up traces: one profile, a folder of ranks, and the difference of two."""

import pytest
from pytest import approx

from support.histories import runs, store
from support.programs import harness
from support.traces import (
    AUTOGRAD,
    LOADER,
    SGD,
    SINCE_1970,
    Trace,
    card_job,
    causes,
    host_job,
    named,
    why,
)


def phases(**ms):
    return dict.fromkeys(("data", "forward", "backward", "optimizer", "communication", "other"), 0) | ms


def test_a_step_on_the_host_is_split_into_phases_operators_and_functions():
    answer = why(host_job(copies=2).write())
    assert (answer["steps"], answer["step_ms"], answer["gpu"], answer["slow_rank"]) == (8, 33, None, None)
    assert answer["phases"] == phases(data=3, forward=11, backward=14, optimizer=4, other=1)
    assert [item["name"] for item in answer["operators"]][:2] == ["aten::mm", "aten::addmm"]
    copy = named(answer["operators"], "aten::copy_")
    assert (copy["ms_per_step"], copy["calls_per_step"], copy["phase"]) == (3, 2, "forward")
    assert copy["site"] == "forward (model.py:41)"
    assert named(answer["functions"], "augment (data.py:41)")["ms_per_step"] == 2
    assert "processor's computing limits" in answer["limit"] and "aten::mm alone takes 42%" in answer["limit"]


def test_a_row_holds_only_the_time_of_its_own_line_and_phase():
    trace = Trace()
    for _ in range(4):
        with trace.step():
            for line, length in ((7, 2000), (9, 3000)):
                with trace.function(f"train.py({line}): step"):
                    trace.operator("aten::mm", length)
            trace.backward(6000)
    answer = why(trace.write())
    operators = {
        item["phase"]: item["ms_per_step"] for item in answer["operators"] if item["name"] == "aten::mm"
    }
    assert operators == {"forward": 5, "backward": 6}
    lines = [named(answer["functions"], f"step (train.py:{line})")["ms_per_step"] for line in (7, 9)]
    assert lines == [2, 3]
    assert "aten::mm alone takes 100%" in answer["limit"]


@pytest.mark.parametrize(("second", "name"), [(2000, "work (train.py:7)"), (5000, "work (train.py)")])
def test_a_gain_is_named_by_a_line_only_if_it_is_that_line_s(second, name):
    def job(path, *lengths):
        trace = Trace()
        for _ in range(20):
            with trace.step():
                for line, length in zip((7, 9), lengths, strict=True):
                    with trace.function(f"train.py({line}): work"):
                        trace.spend(length)
                trace.operator("aten::addmm", 10000)
                trace.backward(20000)
        return trace.write(path)

    (cause,) = why(job("a.json", 2000, 2000), job("b.json", 6000, second))["causes"]
    assert (cause["name"], cause["ms_per_step"]) == (name, approx(2 + second / 1000))


def test_overlapping_streams_are_counted_once_and_compute_hides_the_rest():
    trace = Trace()
    trace.add("kernel", "gemm", 1000, 3000, 7)
    trace.add("kernel", "softmax", 2000, 3000, 8)
    trace.add("kernel", "ncclDevKernel_AllReduce", 4000, 3000, 9)
    trace.add("gpu_memcpy", "Memcpy HtoD", 6000, 2000, 10)
    trace.add("kernel", "__amd_rocclr_copyBuffer", 9000, 500, 10)
    trace.add("gpu_memset", "Memset", 10500, 500, 7)
    trace.add("kernel", "lost by CUPTI", 0, 0, 7)
    trace.add("gpu_user_annotation", "ProfilerStep#1", 1000, 20000, 7)
    answer = why(trace.write())
    assert (answer["steps"], answer["step_ms"]) == (0, None)
    assert list(answer["gpu"].values()) == [4.5, 2, 1.5, 2, 10]
    assert "no step marks" in harness("why", "trace.json").stdout


def test_kernels_belong_to_the_operator_and_phase_that_launched_them():
    answer = why(card_job().write())
    assert answer["gpu_phases"] == phases(forward=21, backward=28, optimizer=2)
    convolution = named(answer["operators"], "aten::conv2d")
    assert (convolution["gpu_ms_per_step"], convolution["ms_per_step"]) == (20, 1)
    assert convolution["kernel"] == "conv_kernel<float>(int)"
    assert "aten::item" not in [item["name"] for item in answer["operators"]]  # it only waits


def talks_much():
    trace = Trace()
    with trace.step():
        trace.backward(1000, "gemm", 5000, AUTOGRAD)
        trace.operator("c10d::allreduce_", 100, "ncclKernel_AllReduce", 9000, AUTOGRAD)
        trace.wait_for_card()
    return trace


def lacks_the_card():
    trace = card_job()
    trace.events = [event for event in trace.events if event["cat"] != "kernel"]
    return trace


@pytest.mark.parametrize(
    ("trace", "words"),
    [
        (card_job, "The GPU's computing limits the job: kernels run for 96% of a step, and aten::mm"),
        (lambda: card_job(data=50000), "Loading data limits the job: the GPU is idle for 50%"),
        (lambda: card_job(launch=70000), "The host limits the job"),
        (talks_much, "Communication limits the job: the GPU does nothing else for 60%"),
        (lambda: host_job(augment=30000), "Loading data limits the job"),
        (lambda: host_job(augment=8000), "Loading data slows the job: it takes 25%"),
        (lambda: host_job(wait=30000), "Communication limits the job: it takes 50%"),
        (lambda: host_job(schedule=40000), "Work outside the framework's operators"),
        (lacks_the_card, "The job runs on an accelerator whose work is missing"),
    ],
)
def test_the_first_line_says_what_limits_the_job(trace, words):
    assert harness("why", trace().write()).stdout.startswith(words)


def test_passes_inside_the_optimiser_s_closure_are_not_the_optimiser_s():
    trace = Trace()
    with trace.step(), trace.range("[pl][profile][LightningModule]Net.optimizer_step"), trace.range(SGD):
        trace.operator("aten::addmm", 5000)
        with trace.range("Optimizer.zero_grad#SGD.zero_grad"):
            trace.spend(1000)
        trace.backward(4000)
        trace.spend(500)
        trace.backward(4000)
        trace.operator("aten::add_", 2000)
    assert why(trace.write())["phases"] == phases(forward=5, backward=8.5, optimizer=3)


def test_marks_between_forward_and_backward_as_lightning_sets_them():
    trace = Trace()
    for step in range(4):
        with trace.range(LOADER):
            trace.spend(1000)
        with trace.range(SGD):
            trace.operator("aten::addmm", 5000)
            if step < 3:
                trace.add("user_annotation", f"ProfilerStep#{step}", trace.now, 16100)
                trace.operator("aten::div", 100)
                trace.backward(8000)
                trace.operator("aten::add_", 2000)
    assert why(trace.write())["phases"] == phases(data=1, forward=5.1, backward=8, optimizer=2)


def test_a_stall_in_one_step_is_pointed_out():
    trace = Trace()
    for length in (1000, 9000, 1000, 1000):
        with trace.step():
            trace.operator("aten::mm", length)
    assert "a typical one takes 1.0 ms" in harness("why", trace.write()).stdout


def test_accumulated_batches_and_logging_fall_into_their_phases():
    trace = Trace()
    with trace.step():
        trace.operator("aten::mean", 1000)
        for _ in range(2):
            with trace.range(LOADER):
                trace.spend(2000)
            trace.operator("aten::addmm", 3000)
            trace.backward(5000)
        with trace.range(SGD):
            trace.spend(1000)
    assert why(trace.write())["phases"] == phases(data=4, forward=6, backward=10, optimizer=1, other=1)


def test_time_between_marks_is_in_no_step_and_a_long_trace_keeps_its_means():
    trace = Trace()
    for _ in range(150):
        with trace.step():
            trace.operator("aten::addmm", 2000)
        trace.operator("aten::addmm", 7000)
    answer = why(trace.write())
    assert (answer["steps"], answer["step_ms"], answer["operators"][0]["ms_per_step"]) == (150, 2, 2)


def write_ranks(folder, waits, name="rank-{}.json", **options):
    for rank, wait in enumerate(waits):
        job = host_job(
            wait=wait, schedule=max(waits) - wait, process=100 + rank, noise=0.02, seed=rank, **options
        )
        job.rank = None if "rank" in name else rank
        job.write(f"{folder}/{name.format(rank)}")
    return folder


@pytest.mark.parametrize("name", ["rank-{}.json", "host_{}.pt.trace.json", "node/RANK_{}/trace.json"])
def test_the_rank_that_waits_least_is_the_slow_one(name):
    answer = why(write_ranks("ranks", [6000, 6000, 1000, 6000], name))
    assert answer["slow_rank"] == answer["rank"] == 2
    assert [rank["waiting_ms"] for rank in answer["ranks"]] == [6, 6, 1, 6]
    assert answer["limit"].startswith("The other ranks wait for rank 2")


def test_a_slow_rank_s_own_function_is_the_cause_and_not_the_others_wait():
    even = write_ranks("even", [1000, 1050])
    assert why(even)["slow_rank"] is None
    (cause,) = why(even, write_ranks("uneven", [6000, 1000]))["causes"]
    assert (cause["name"], cause["rank"]) == ("adjust (train.py:9)", 1)


def test_a_folder_joins_one_process_s_traces_and_refuses_two_runs():
    host_job().write("folder/trace_8.json")
    host_job().write("folder/copy of trace_8.json")
    host_job(start=SINCE_1970 + 10**7).write("folder/trace_16.json")
    with open("folder/config.json", "w") as config:
        config.write('{"batch": 8}')
    assert why("folder")["steps"] == 16
    host_job(process=200).write("folder/other.json")
    assert "does not tell its rank" in harness("why", "folder", code=2).stderr
    for process in (1, 2):
        host_job(rank=0, process=process).write(f"twice/{process}.json")
    assert "two runs of rank 0" in harness("why", "twice", code=2).stderr


@pytest.mark.parametrize(
    ("change", "kind", "name", "phase"),
    [
        ({"copies": 3}, "operator", "aten::copy_", "forward"),
        ({"augment": 6500}, "function", "augment (data.py:50)", "data"),
        ({"schedule": 4500}, "function", "adjust (train.py:9)", "other"),
        ({"wait": 4500}, "phase", "communication", "communication"),
    ],
)
def test_the_innermost_place_is_the_only_cause_though_lines_have_moved(change, kind, name, phase):
    before, after = host_job(noise=0.02), host_job(noise=0.02, seed=2, line=50, **change)
    answer = why(before.write("before.json"), after.write("after.json"))
    (cause,) = answer["causes"]
    assert (cause["kind"], cause["name"], cause["phase"]) == (kind, name, phase)
    assert cause["ms_per_step"] == approx(4.5, abs=0.2) == cause["after"] - cause["before"]
    assert answer["change_percent"] == approx(-13, abs=1) and answer["unexplained_share"] < 0.1
    (undone,) = why("after.json", "before.json")["causes"]
    assert undone["ms_per_step"] == -cause["ms_per_step"]


def test_the_text_gives_calls_and_the_user_s_line():
    text = harness("why", host_job().write("a.json"), host_job(copies=3, augment=4000).write("b.json")).stdout
    assert text.splitlines()[:4] == [
        "A step went from 30.0 ms to 36.5 ms: -17.8% in speed.",
        "  +4.5 ms  forward  aten::copy_, 3 calls a step, was 0, from forward (model.py:41)",
        "  +2.0 ms  data     augment (data.py:41)",
        "  0% of the change is unexplained",
    ]


def test_what_got_faster_is_not_the_first_cause_of_a_slowdown():
    before, after = host_job(augment=8000), host_job(copies=3, schedule=4000)
    assert [cause["ms_per_step"] for cause in causes(before, after)] == approx([4.5, 4, -6], abs=0.1)
    assert [cause["ms_per_step"] for cause in causes(after, before)] == approx([-4.5, -4, 6], abs=0.1)


def test_only_the_side_that_sets_the_pace_is_blamed():
    (cause,) = causes(card_job(noise=0.01), card_job(noise=0.01, seed=2, kernel=28000, launch=4000))
    assert (cause["name"], cause["lane"], cause["inside"]) == (
        "aten::conv2d",
        "GPU",
        "conv_kernel<float>(int)",
    )
    (cause,) = causes(card_job(launch=70000), card_job(launch=85000, kernel=28000))
    assert (cause["name"], cause["lane"]) == ("aten::relu", "Operators")


def test_a_host_that_runs_ahead_does_not_hide_the_card_s_pace():
    before, after = card_job(waits=False).write("a.json"), card_job(waits=False, kernel=29000).write("b.json")
    assert (why(before)["step_ms"], why(before)["paced_step_ms"]) == (5, approx(51.25, abs=0.01))
    assert "at the GPU's pace a step takes 51." in harness("why", before).stdout
    answer = why(before, after)
    assert answer["change_percent"] == approx(-15, abs=0.2)
    assert [cause["name"] for cause in answer["causes"]] == ["aten::conv2d"]


def test_a_step_that_never_ran_does_not_hide_a_cause():
    traces = host_job(steps=4, noise=0.02), host_job(steps=4, noise=0.02, seed=2, augment=6500)
    for trace in traces:
        with trace.step():
            trace.spend(50)
    assert [cause["name"] for cause in causes(*traces)] == ["augment (data.py:41)"]
    assert "stopped just after the last step began" in harness("why", "before.json").stdout


def test_single_steps_give_no_cause_but_show_their_differences():
    answer = why(host_job(steps=1).write("a.json"), host_job(steps=1, copies=3).write("b.json"))
    assert (answer["causes"], answer["unexplained_share"]) == ([], None)
    assert [cause["name"] for cause in answer["untested"]] == ["aten::copy_"]


def test_steps_are_not_compared_with_a_trace_that_has_none():
    unmarked = Trace()
    unmarked.operator("aten::mm", 1000)
    done = harness("why", host_job().write(), unmarked.write("bare.json"), code=2)
    assert "bare.json has no step marks" in done.stderr


def test_names_cannot_drive_the_terminal():
    trace = Trace()
    with trace.step():
        trace.operator("evil\x1b[2J::op\n", 1000)
    text = harness("why", trace.write()).stdout
    assert "\x1b" not in text and text.count("evil\\x1b[2J") == 2


def stored_profile(forward_ms):
    """A summary as `run --profile` stores it: four blocks of two steps, and one operator."""
    return {
        "steps": 8,
        "blocks": [[2, 4, 2 * forward_ms + block / 10, 20, 4, 0, 0] for block in range(4)],
        "places": [[-1, 2, 1, 2, "aten::addmm", None, 0, None, 8, *[2 * forward_ms] * 4]],
        "packages": [f"torch=2.{forward_ms}"],
    }


def test_a_run_s_id_stands_for_its_stored_profile():
    profiles = [stored_profile(6), stored_profile(9), None, {"blocks": [["x"]]}]
    store(
        runs([100, 88, 90, 90], run_id=lambda night: f"abc{night}def", profile=lambda night: profiles[night])
    )
    assert why("abc0")["step_ms"] == approx(20.075)
    answer = why("abc0", "abc1")
    assert answer["change_percent"] == -12  # of the timed runs
    assert [(cause["name"], cause["ms_per_step"]) for cause in answer["causes"]] == [
        ("aten::addmm", 3),
        ("torch", None),
    ]
    assert "has no profile" in harness("why", "abc2", code=2).stderr
    assert "damaged" in harness("why", "abc3", code=2).stderr
    assert "no file or folder" in harness("why", "ffff", code=2).stderr
