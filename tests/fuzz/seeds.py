"""Valid inputs for each fuzzer to start from, by the target's name."""

import gzip
import io
import json
import re
import struct
from pathlib import Path

from PIL import Image

from sources import samples
from support.programs import ROOT, SHARED, harness, json_lines
from support.traces import card_job, host_job

INPUT_LIMIT = 8192


def files(pattern, root=ROOT):
    return [path.read_bytes()[:INPUT_LIMIT] for path in sorted(root.glob(pattern)) if path.is_file()]


def examples(page):
    return re.findall(rb"```yaml\n(.*?)```", (ROOT / "docs" / page).read_bytes(), re.DOTALL)


def logs():
    """A format's file holds sample lines. The public logs are cut short, since speed is what finds faults."""
    public = [path.read_bytes() for path in sorted(SHARED.glob("logs/*/*")) if path.is_file()]
    return files("parsers/formats/*") + [log[len(log) // 2 :][:2000] for log in public] + [steps().encode()]


def steps():
    return "".join(
        f"[Train][Epoch 1/1][Iter: {n}/99] loss: 1.5, ips: 8{n % 3}.5 samples/s\n" for n in range(24)
    )


def records():
    Path("steps.log").write_text(steps())
    (whole,) = json_lines(harness("run", "--", "cat", "steps.log").stdout)
    tipc = dict(list(whole.items())[:15])
    nights = [
        {"name": "a", "started_at": f"2026-01-{day:02}", "ips": 100 + day % 3 - 20 * (day > 12)}
        for day in range(1, 17)
    ]
    scaled = [{**tipc, "device_num": f"N1C{cards}", "ips": 9 * cards} for cards in (1, 2, 4)]
    layered = {**whole, "run_id": "b", "layers": [{"name": "conv", "forward_ms": 1, "backward_ms": 2}]}
    groups = [[whole, layered], [tipc], nights, scaled, [nights[:2]]]
    return ["\n".join(map(json.dumps, group)).encode() for group in groups]


def models():
    start = "input: {height: 8, width: 8, channels: 4}\nbatch_size: 2\n"
    start += "optimizer: {type: adam, learning_rate: 0.1}\nlayers:\n"
    layers = [
        "conv, channels: 16, kernel: 3, stride: 1, pad: 1, groups: 1",
        "batch_norm, momentum: 0.1",
        "relu6",
        "depthwise_conv, kernel: 3, stride: 2, pad: 1",
        "lrn, size: 3",
        "concat, branches: [[{type: conv, channels: 3, kernel: 1}], []]",
        "add, repeat: 2, branches: [[{type: relu}], []]",
        "max_pool, kernel: 2, stride: 1, pad: 1, ceil_mode: true",
        "avg_pool, kernel: 2",
        "dropout, rate: 0.5",
        "global_avg_pool",
        "linear, channels: 3",
    ]
    small = start + "".join(f"  - {{type: {layer}}}\n" for layer in layers)
    return files("trainer/models/*") + examples("trainer.md") + [small.encode()]


def images():
    pixels, labels = struct.pack(">4I", 0x803, 2, 3, 3) + bytes(18), struct.pack(">2I2B", 0x801, 2, 1, 9)
    pairs = [(pixels, labels), (gzip.compress(pixels), gzip.compress(labels))]
    for mode in ("L", "RGB", "CMYK"):
        jpeg = io.BytesIO()
        Image.new(mode, (17, 9)).save(jpeg, "JPEG", progressive=mode == "L")
        pairs.append((b"a.jpg 3\r\na.jpg 9", jpeg.getvalue()))
    for mode in ("1", "P", "RGBA"):
        png = io.BytesIO()
        Image.new(mode, (17, 9)).save(png, "PNG")
        pairs.append((b"a.jpg 3", png.getvalue()))
    return [b"\n--\n".join(pair) for pair in pairs]


def stack_samples():
    messages = [
        {"process": 7, "parent": 1, "host": "a", "python": "3.11.2", "library": "/usr/lib/python3"},
        {
            "function": "fetch",
            "file": "/x/site-packages/torch/fetch.py",
            "module": "torch.utils.data._utils.fetch",
        },
        {"function": "augment", "file": "/project/data/__init__.py", "module": "data"},
        {"stack": [1, 41, 0, 9]},
        {"samples": [0, 0, 100, 900, 700, 8, 0, 100, 2500, 30], "now": 2600},
        {"rank": 0, "ranks": 2, "settings": {"threads": 1, "mkldnn": True}},
        {"step": 200, "time": 1000, "evaluations": [300, 400]},
        {"step": 1000, "time": 2000, "evaluations": []},
        {"flops": 1e9, "precision": "bf16", "work": 8, "uncounted": None},
        {"packages": {"torch": "2.0"}, "modules": {"torch": "torch"}},
    ]
    return ["".join(json.dumps(message) + "\n" for message in messages).encode()]


def probe_streams():
    def launch(*ranks, steps=14):
        facts = {"probe": 1, "ranks": len(ranks), "host": "a", "device": "cpu", "packages": {"torch": "2.0"}}
        lines = [(rank, {**facts, "rank": rank, **own}) for rank, own in enumerate(ranks)]
        for step in range(1, steps + 1):
            times = {"began": 900 * step, "time": 900 * step + 800, "wait": 9, "evaluation": 50, "other": 7}
            lines += [
                (rank, {"step": step, "samples": 8, "tokens": 64, **times}) for rank in range(len(ranks))
            ]
        lines += [(0, {"busy": 99999, "evaluating": True}), (0, {"end": 99999, "evaluation": 5})]
        return "".join(f"{rank} {json.dumps(message)}\n" for rank, message in lines).encode() + b"0\n"

    alone = launch({"replica": 0})
    return [
        alone,
        alone + re.sub(rb"(?m)^0", b"1", alone),
        alone + b'1 {"error": "why"}\n',
        launch({"replica": 0}, {"replica": 0, "is_later_stage": True}),
        launch(*[{"batch_digest": 1, "weights_digest": rank % 2} for rank in range(3)], steps=4),
    ]


def traces():
    jobs = [host_job(steps=2, copies=1, wait=100, rank=1, start=0), card_job(steps=2, start=0)]
    texts = [json.dumps(json.loads(job.text()), separators=(",", ":")).encode() for job in jobs]
    old = (
        texts[1].replace(b"cpu_op", b"Operator").replace(b'"args":{}', b'"args":{"Call stack":"a.py(1): f"}')
    )
    summary = {
        "steps": 2,
        "blocks": [[1, 1, 6, 9, 2, 0, 1, 9, 1, 1, 8, 1]] * 2,
        "places": [
            [-1, 0, 1, 0, "forward", "model.py", 3, None, 2, 6, 6],
            [-1, 2, 1, 2, "aten::addmm", None, 0, None, 2, 5, 5],
            [-1, 1, 0, 0, "augment", "data.py", 4, None, 0, 2],
            [2, 1, 0, 1, "resize", "PIL/Image.py", 9, "pillow", 0, 9, 9],
        ],
        "ranks": [{"rank": 0, "steps": 2, "step_ms": 19, "waiting_ms": 1}] * 2,
        "packages": ["pillow=11"],
    }
    return [*texts, old, gzip.compress(texts[0]), json.dumps(summary).encode()]


TEXTS = [
    b'suite --repeat 3 --timeout=5m --min-change 2% --set \'a b\'="c\\"" --device cpu -- x',
    b"dynamicTostatic_bs8_fp16_DP2-MP2_N2C4",
    b"repo_model_bs8_fp32_SingleP_DP_N1C1_d2sT_log",
    b"2026-03-01T02:15:07.123+01:00",
    b"250ms",
    b"1.5e1%",
    b"influxdb+https://user:p%40ss@[::1]:8086/write?db=a&token=b#c",
    b"http://host/a%20b.tar.gz?x=1",
    b"node[01-03,7],gpu5",
]

SMALL_FILES = [
    b"one slots=8 # first\nnode[1-2]:4\n",
    b"[default]\naws_access_key_id = abc\nexport TOKEN='d e'\n",
    b'{"edited": {"size": 8, "modified": 1.5, "sha256": "00"}, "input": {}}',
    b'{"session": "0123456789abcdef", "started": 1.5}',
    b"edited\n2\ntwo\nthree\n",
]

SEEDS = {
    "lines": logs,
    "log": logs,
    "rows": lambda: [
        bytes([flags, 140, 0, 132, 3, 9, name, 10]) * 30 for flags in (3, 11, 35) for name in range(6, 17)
    ],
    "event_file": samples.event_files,
    "json_rows": samples.json_files,
    "table": samples.tables,
    "mlflow_metric": samples.metric_files,
    "wrapped_log": samples.wrapped_logs,
    "notebook": samples.notebooks,
    "format": lambda: files("parsers/formats/*") + examples("log-formats.md"),
    "tipc_config": lambda: files("configs/*.txt") + files("tipc/configs/**/*.txt", SHARED),
    "yaml_config": lambda: files("configs/examples/*.yaml") + examples("configs.md"),
    "dialect": lambda: files("configs/dialects/*") + examples("tipc.md"),
    "suite": lambda: files("configs/suites/*") + examples("suite.md") + [b"benchmarks:\n- command: cat a\n"],
    "manifest": lambda: (
        files("prepare/datasets/*") + examples("data.md") + files("harness/doctor/remedies/*")
    ),
    "records": records,
    "probe_stream": probe_streams,
    "stack_samples": stack_samples,
    "trace": traces,
    "text": lambda: TEXTS,
    "small_files": lambda: SMALL_FILES,
    "model": models,
    "images": images,
}
