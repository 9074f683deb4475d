"""Small trainings with the real writers: `real_jobs.py NAME`. Each writes under out/, and notes in truth.json
when each of its steps ended and its last loss."""

import json
import os
import sys
import time
from pathlib import Path

STEP_SECONDS = 0.04
ends = []


def step():
    time.sleep(STEP_SECONDS)
    ends.append(time.time())


def summary_writer(writer):
    writer.add_text("config", "a text")
    for number in range(100):
        step()
        writer.add_scalar("Loss/train", 2 - number / 100, number)
        writer.add_scalars("norms", {"first": 1, "last": 2}, number)
    writer.add_hparams({"optimizer": "sgd"}, {"hparam/accuracy": 0.5})
    writer.close()
    return 1.01


def pytorch():
    from torch.utils.tensorboard import SummaryWriter

    return summary_writer(SummaryWriter("out"))


def tensorboardx():
    from tensorboardX import SummaryWriter

    return summary_writer(SummaryWriter("out"))


def tensorflow():
    import tensorflow as tf

    with tf.summary.create_file_writer("out").as_default():
        for number in range(100):
            step()
            tf.summary.scalar("loss", 2 - number / 100, step=number)
            tf.summary.histogram("weights", [1, 2, 3], step=number)
    return 1.01


def mlflow():
    import mlflow

    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    mlflow.set_tracking_uri(Path("out").absolute().as_uri())
    with mlflow.start_run():
        for number in range(100):
            step()
            mlflow.log_metric("train/loss", 2 - number / 100, step=number)
    return 1.01


def lightning():
    import lightning
    import torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, index):
            step()
            self.log("train_loss", 1.5)
            return self.layer(batch).mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    loggers = [CSVLogger("out", version=0), TensorBoardLogger("out", version=0)]
    trainer = lightning.Trainer(max_epochs=2, log_every_n_steps=2, logger=loggers, enable_progress_bar=False)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(50, 4)))
    return 1.5


def transformers():
    import torch
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, x):
            step()
            return {"loss": super().forward(x).mean() * 0 + 1.5}

    arguments = TrainingArguments(
        "out", max_steps=100, logging_steps=2, save_steps=50, report_to=["tensorboard"]
    )
    trainer = Trainer(Model(4, 1), arguments, train_dataset=[{"x": torch.randn(4)}] * 800)
    trainer.save_metrics("train", trainer.train().metrics)
    trainer.save_state()
    return 1.5


def mmengine():
    import torch
    from mmengine.model import BaseModel
    from mmengine.runner import Runner

    class Model(BaseModel):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def forward(self, x, mode):
            step()
            return {"loss": self.layer(x).mean() * 0 + 1.5}

    Runner(
        Model(),
        "out",
        train_dataloader=torch.utils.data.DataLoader([{"x": torch.randn(4)}] * 100),
        train_cfg={"by_epoch": True, "max_epochs": 1},
        optim_wrapper={"optimizer": {"type": "SGD", "lr": 0.01}},
        default_hooks={"checkpoint": None},
    ).train()
    return 1.5


def notebook():
    import nbclient
    import nbformat

    cells = [
        "import json, time\nfrom tqdm.auto import tqdm\nlist(tqdm(range(9), 'Downloading'))",
        "ends = []\nfor _ in (bar := tqdm(range(100), 'Training')):\n"
        "    time.sleep(0.04); ends.append(time.time()); bar.set_postfix(loss=1.5)",
        "json.dump(ends, open('ends.json', 'w'))",
    ]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(book).execute()
    Path("out").mkdir()
    nbformat.write(book, "out/train.ipynb")
    ends.extend(json.loads(Path("ends.json").read_text()))
    return 1.5


if __name__ == "__main__":
    loss = globals()[sys.argv[1]]()
    Path("truth.json").write_text(json.dumps({"ends": ends, "loss": loss}))
