"""Lightning with validation and accumulation. Its arguments: `rich` or `tqdm`, then any strategy."""

import sys
import time

import lightning
from lightning.pytorch.callbacks import RichProgressBar, TQDMProgressBar
from parts import classifier, loader, sgd
from torch.nn.functional import cross_entropy
from truth import Truth

truth = Truth()


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = classifier(0.025)

    def training_step(self, batch, _index):
        truth.add(len(batch[1]) * self.trainer.world_size)
        loss = cross_entropy(self.net(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def optimizer_step(self, *arguments):
        super().optimizer_step(*arguments)
        truth.step()

    def validation_step(self, batch, _index):
        self.log("val_loss", cross_entropy(self.net(batch[0]), batch[1]))

    def on_validation_epoch_start(self):
        self.validation_began = time.monotonic()

    def on_validation_epoch_end(self):
        truth.evaluation += time.monotonic() - self.validation_began

    def on_train_end(self):
        truth.save(str(self.global_rank))

    def configure_optimizers(self):
        return sgd(self)


if __name__ == "__main__":
    bar = RichProgressBar() if sys.argv[1] == "rich" else TQDMProgressBar()
    ranks = {"strategy": sys.argv[2], "devices": 2} if sys.argv[2:] else {}
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=3, accumulate_grad_batches=2, callbacks=[bar], **ranks
    )
    trainer.fit(Task(), loader(396), loader(200, 20))
