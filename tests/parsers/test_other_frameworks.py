"""Frameworks without a format file, whose lines are written here as their own sources write them."""

import json

import pytest

from parsers.logs import dated, parse, stamp, warns


def swin():
    now = 0.0
    for epoch in range(4):
        for step in range(0, 500, 10):
            yield (
                f"[{dated(now + step / 4)} swin_tiny_patch4] (main.py 221): INFO Train: "
                f"[{epoch}/300][{step}/500]\t"
                "eta 0:02:05 lr 0.000001\t wd 0.0500\ttime 0.2400 (0.2500)\tloss 6.5000 (6.9000)\t"
                "grad_norm 1.2000 (1.3000)\tloss_scale 65536.0000 (65536.0000)\tmem 9000MB"
            )
        now += 125
        yield f"[{dated(now)} swin_tiny_patch4] (main.py 230): INFO EPOCH {epoch} training takes 0:02:05"
        for step in range(0, 600, 10):
            yield (
                f"[{dated(now + step / 10)} swin_tiny_patch4] (main.py 270): INFO Test: [{step}/600]\t"
                "Time 0.100 (0.100)\tLoss 9.0000 (9.0000)\tAcc@1 1.000 (1.000)\tMem 9000MB"
            )
        now += 60


def yolox():
    for step in range(10, 900, 10):
        yield (
            f"{dated(step / 4)} | INFO     | yolox.core.trainer:after_iter:253 - epoch: "
            f"{1 + (step - 1) // 300}/300, "
            f"iter: {(step - 1) % 300 + 1}/300, gpu mem: 5995Mb, mem: 9.1Gb, iter_time: "
            "0.250s, data_time: 0.002s, "
            "total_loss: 4.9, iou_loss: 2.4, l1_loss: 0.0, lr: 1.000e-04, size: 640, ETA: 1 day, 2:03:04"
        )


def basicsr():
    for step in range(100, 3000, 100):
        yield (
            f"{dated(step / 4)},755 INFO: [my_SR..][epoch:{step // 700:3}, iter:{step:8,}, lr:(1.000e-04,)] "
            "[eta: 2 days, 5:33:24, time (data): 0.237 (0.001)] l_pix: 3.4300e-02 "
        )


def nnunet():
    for epoch in range(8):
        for text in ("", f"Epoch {epoch}", "Current learning rate: 0.01"):
            yield f"{dated(50 * epoch)}.296934: {text}"
        for text in (
            "train_loss -0.5",
            "val_loss -0.4",
            "Pseudo dice [np.float32(0.9)]",
            "Epoch time: 50.0 s",
        ):
            yield f"{dated(50 * epoch + 50)}.196934: {text} "


def wenet():
    for step in range(0, 2100, 100):
        yield (
            f"{dated(step / 4)},123 DEBUG TRAIN Batch {step // 700}/{step % 700} loss 40.000000 "
            "loss_att 9.500000 loss_ctc 12.250000 lr 0.00050000 rank 0"
        )


def wenet_3():
    for step in range(100, 2100, 100):
        yield (
            f"{dated(step / 4)},123 DEBUG TRAIN | steps/sec 4.000| Batch "
            f"{step // 700}/{step % 700} loss 40.000000 "
            "loss_att 9.500000 th_accuracy 0.300000 lr 5.0000e-04 grad_norm 9.000000 rank 0"
        )


def fairseq():
    for step in range(100, 2000, 100):
        yield (
            f"{dated(step / 2)} | INFO | train_inner | epoch 001: {step:6} / 5000 "
            "loss=6.5, nll_loss=5.1, ppl=34.3, "
            f"wps=16000, ups=2, wpb=8000, bsz=64, num_updates={step}, lr=0.0001, gnorm=1.1, train_wall=49, "
            f"wall={step // 2 + 9}"
        )


def verl():
    for step in range(1, 30):
        yield (
            f"\x1b[36m(TaskRunner pid=146)\x1b[0m step:{step} - actor/pg_loss:0.01 - actor/kl_loss:0.002 - "
            f"perf/mfu/actor:0.31 - training/global_step:{step} - training/epoch:0 - timing_s/gen:6.0 - "
            "timing_s/step:10.0 - perf/total_num_tokens:80000 - perf/time_per_step:10.0 "
            "- perf/throughput:1000.0"
        )


def maxtext():
    for step in range(30):
        yield (
            f"completed step: {step}, seconds: 2.000, TFLOP/s/device: 150.000, Tokens/s/device: 8192.000, "
            "total_weights: 131072, loss: 8.050, lm_loss: 8.000, perplexity: 2981.000"
        )


def nemo():
    for step in range(60):
        yield (
            f"Training epoch 0, iteration {step}/99 | lr: 1.5e-05 | global_batch_size: "
            f"512 | global_step: {step} | "
            f"reduced_train_loss: 9.02 | train_step_timing in s: 2.5 | consumed_samples: {512 * step + 512}"
        )


def nemo_bar():
    for step in range(1, 100):
        yield (
            f"Epoch 0: :  10%|#         | {step}/1000 [{stamp(0.8 * step)[3:]}<13:19, "
            "v_num=0, reduced_train_loss=4.000, "
            f"global_step={step - 1}.0, consumed_samples={64 * step}.0, train_step_timing in s=0.800]"
        )


def stable_baselines():
    for rollout in range(1, 20):
        rows = {"time/": "", "   fps": 512, "   iterations": rollout, "   time_elapsed": 8 * rollout}
        rows |= {"   total_timesteps": 4096 * rollout, "train/": "", "   loss": 0.8, "   value_loss": 40.1}
        yield from ("-" * 34, *(f"| {name:18} | {value:<9} |" for name, value in rows.items()), "-" * 34)


def ultralytics():
    for epoch in range(1, 7):
        rate = 0.0
        for step in range(1, 13):
            rate = 0.3 * 0.5 + 0.7 * rate if step < 12 else 0.5
            yield (
                f"\r\x1b[K        {epoch}/6      3.10G     1.4000     1.9000         31      "
                f"  640: {100 * step // 12}% "
                f"━━━━━━────── {step}/12 {1 / rate:.1f}s/it {2 * step:.1f}s"
                + f"<{24 - 2 * step:.1f}s"
                * (step < 12)
            )
        yield "   Class   Images  Instances   Box(P   R   mAP50  mAP50-95): 100% ━━ 40/40 1.0it/s 40.0s"


def paddlenlp():
    for step in range(1, 60):
        yield (
            f"[{dated(step)},000] [    INFO] - loss: 1.40000000, learning_rate: 4e-08, global_step: {step}, "
            "interval_runtime: 1.0, interval_samples_per_second: 256.0, interval_steps_per_second: 1.0, "
            f"progress_or_epoch: {step / 1000}"
        )


def llama_factory():
    for step in range(1, 40):
        yield (
            f"[INFO|{dated(20 * step)}] logging.py:143 >> "
            f"{{'loss': 0.5000, 'learning_rate': 4.9000e-05, 'epoch': {step / 20:.2f}, 'throughput': 900.00}}"
        )


def trainer_without_bar():
    for step in range(1, 9):
        yield str({"loss": 1.5, "grad_norm": 1.0, "learning_rate": 1e-05, "epoch": step / 8})
    yield str(
        {
            "train_runtime": 20.0,
            "train_samples_per_second": 64.0,
            "train_steps_per_second": 4.0,
            "train_loss": 1.5,
        }
    )


def mlperf():
    def event(seconds, key, samples):
        fields = {"time_ms": 1700000000000 + 1000 * seconds, "key": key, "value": None}
        return ":::MLLOG " + json.dumps({**fields, "metadata": {"lineno": 1, "samples_count": samples}})

    for block in range(8):
        yield event(130 * block, "block_start", 4800 * block)
        for seconds, key in ((100, "block_stop"), (100, "eval_start"), (130, "eval_stop")):
            yield event(130 * block + seconds, key, 4800 * block + 4800)


def fastai():
    yield "epoch     train_loss  valid_loss  accuracy  time    "
    yield from (
        f"{epoch:<9} 0.500000    0.600000    0.900000  00:{20 + epoch % 2}     " for epoch in range(8)
    )


@pytest.mark.parametrize(
    ("lines", "value", "unit", "loss"),
    [
        (swin, 4, "steps/s", 6.5),
        (yolox, 4, "steps/s", 4.9),
        (basicsr, 4, "steps/s", None),
        (nnunet, 0.02, "epochs/s", -0.5),
        (wenet, 4, "steps/s", 40),
        (wenet_3, 4, "steps/s", 40),
        (fairseq, 16000, "tokens/s", 6.5),
        (verl, 1000, "tokens/s", None),
        (maxtext, 8192, "tokens/s", 8.05),
        (nemo, 204.8, "samples/s", 9.02),
        (nemo_bar, 80, "samples/s", 4),
        (stable_baselines, 512, "samples/s", 0.8),
        (ultralytics, 0.5, "steps/s", None),
        (paddlenlp, 256, "samples/s", 1.4),
        (llama_factory, 0.0025, "epochs/s", 0.5),
        (trainer_without_bar, 64, "samples/s", 1.5),
        (mlperf, 48, "samples/s", None),
        (fastai, 1 / 20.5, "epochs/s", 0.5),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_speed_and_loss(lines, value, unit, loss):
    record = parse("\n".join(lines()) + "\n")
    assert (record["steady"]["value"], record["steady"]["unit"]) == (pytest.approx(value, rel=0.015), unit)
    assert record["last_loss"] == loss
    assert not warns(record, "launches") and not warns(record, "contradict")


@pytest.mark.parametrize(
    ("lines", "total"), [(maxtext, 8 * 8192), (verl, 8000), (paddlenlp, 256), (nemo, 204.8)]
)
def test_cards_multiply_only_a_speed_of_one_card(lines, total):
    steady = parse("\n".join(lines()) + "\n", "--device_num", "N1C8")["steady"]
    assert (steady["value"], steady["scope"]) == (pytest.approx(total, rel=0.01), "global")


def test_an_ultralytics_bar_may_have_the_rest_of_a_redraw_behind_it():
    log = "".join(f"{line}0.2s\n" for line in ultralytics() if "100%" in line)
    assert parse(log)["steady"]["value"] == pytest.approx(0.5, rel=0.01)


def test_printed_tflops_and_mfu_are_kept():
    assert parse("\n".join(maxtext()) + "\n")["metrics"]["tflops_per_card"] == 150
    metrics = parse("step 1 | loss 2.0 | 900 tok/s | 120.5 TFLOP/s | MFU 41.2%\n" * 3)["metrics"]
    assert (metrics["tflops"], metrics["mfu_percent"]) == (120.5, 41.2)


def bar(total, rate, name=""):
    def line(step):
        return (
            f"{name}{100 * step // total:3}%|#| {step}/{total} [00:{step // rate:02}<00:01, {rate:.2f}it/s]"
        )

    return "\r".join(map(line, range(1, total + 1))) + "\n"


def test_unnamed_bars_that_take_turns_give_a_speed_only_if_the_first_is_the_longest():
    assert parse((bar(100, 2) + bar(200, 40)) * 3)["steady"]["value"] == pytest.approx(2, rel=0.03)
    unclear = parse((bar(100, 2) + bar(1200, 40) * 3) * 3)
    assert unclear["steady"] is None and "bars of 100 and of 1200" in json.dumps(unclear)
    named = parse((bar(100, 2, "train: ") + bar(1200, 40) * 3) * 3)
    assert named["steady"]["value"] == pytest.approx(2, rel=0.03)


def test_a_last_launch_of_many_steps_counts_although_it_has_few_lines():
    def launch(lines, rate):
        return "".join(f"step {100 * line} loss 2.5 {rate} samples/s\n" for line in range(1, lines + 1))

    assert parse(launch(50, 100) + launch(7, 120))["steady"]["value"] == pytest.approx(120)
