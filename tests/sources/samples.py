"""Small valid files for the fuzzers of the sources to start from."""

import json

from sources import writers as w

ROWS = w.rows(12)


def event_files():
    forms = (w.simple, w.tensor, w.double_tensor)
    bare = [w.opening(), *(w.event(n, n, "loss", 2, forms[n % 3]) for n in range(20))]
    return [w.events(range(10, 130, 10)), b"".join(bytes([len(one)]) + one for one in bare)]


def json_files():
    shapes = [
        {"global_step": 120, "log_history": ROWS, "eval": [{"step": 120, "loss": float("nan")}]},
        {f"epoch_{n}": {"loss": 2, "time": "1m 3s"} for n in range(12)},
        {model: {"loss": [2, None, 1], "epoch_time": {"0": 9, "1": 9, "2": 8}} for model in "ab"},
        {"loss": [[w.START + n, n, 2.5] for n in range(12)]},
        [{"name": "loss", "value": "tensor(0.5)", "step": n, "timestamp": w.START + n} for n in range(12)],
    ]
    return [w.as_lines(ROWS).encode() + b"Killed\n", *(json.dumps(one, indent=1).encode() for one in shapes)]


def tables():
    dated = "".join(f'{n},"1,234.5",2025-03-04 10:00:{n:02}.5,train\r\n' for n in range(12))
    european = "Title;;\n\n" + w.as_table(ROWS, ";").replace(".", ",") + "Total;1.234,5;\n"
    texts = [w.as_table(ROWS), european, "step,loss,timestamp,mode\r\n" + dated]
    return [text.encode() for text in texts] + [w.as_table(ROWS, "\t").encode("utf-16")]


def metric_files():
    return [w.metric_lines().encode()]


def wrapped_logs():
    return [text.encode() for text in w.wrapped_logs(12).values()]


def notebooks():
    bar, widgets = w.bar_widget("Training: 100%", " 100/100 [01:40&lt;00:00, 1.00it/s, loss=0.5]")
    result = w.shown("text/plain", "TrainOutput(global_step=400, metrics={'train_steps_per_second': 0.5})")
    error = {"ename": "RuntimeError", "evalue": "CUDA out of memory"}
    return [
        w.notebook([w.stream(w.step_lines(count=8)), error], [bar], widgets=widgets).encode(),
        w.notebook([w.trainer_html("[400/400 13:20, Epoch 1/1]"), result]).encode(),
    ]
