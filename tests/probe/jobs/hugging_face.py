"""The Transformers Trainer, with accumulation, evaluation, padding and a short last batch."""

import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments
from truth import Truth

torch.set_num_threads(1)
torch.manual_seed(0)
truth = Truth()


class Counting(Trainer):
    def training_step(self, model, inputs, *rest):
        time.sleep(0.02)
        truth.add(len(inputs["input_ids"]), inputs["input_ids"].numel())
        return super().training_step(model, inputs, *rest)

    def evaluate(self, *arguments, **options):
        with truth.evaluating():
            return super().evaluate(*arguments, **options)


class Stepping(TrainerCallback):
    def on_optimizer_step(self, *_, **__):
        truth.step()


def texts(count):
    return [{"input_ids": torch.randint(1, 50, (8 + index % 9,))} for index in range(count)]


def pad(items):
    ids = torch.nn.utils.rnn.pad_sequence([item["input_ids"] for item in items], batch_first=True)
    return {"labels": ids, "attention_mask": (ids > 0).long(), "input_ids": ids}


config = GPT2Config(
    vocab_size=50, n_positions=16, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
settings = TrainingArguments(
    "out",
    per_device_train_batch_size=4,
    gradient_accumulation_steps=4,
    num_train_epochs=3,
    eval_strategy="steps",
    eval_steps=15,
    logging_steps=5,
    save_strategy="no",
    report_to=[],
    use_cpu=True,
    bf16="bf16" in sys.argv,
)
data = {"train_dataset": texts(298), "eval_dataset": texts(200), "data_collator": pad}
Counting(GPT2LMHeadModel(config), settings, callbacks=[Stepping()], **data).train()
truth.save()
