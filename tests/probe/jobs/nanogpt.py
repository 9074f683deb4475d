"""No loader: slices of one array, fetched a batch ahead, with accumulation, autocast and evaluation."""

import torch
from parts import LanguageModel
from truth import Truth

BATCH, BLOCK, ACCUMULATION = 4, 16, 3
truth, model, text = Truth(), LanguageModel(0.01), torch.randint(50, (5000,))
optimizer = torch.optim.AdamW(model.parameters())
autocast = torch.autocast("cpu", torch.bfloat16)


def get_batch():
    starts = torch.randint(len(text) - BLOCK - 1, (BATCH,))
    return [torch.stack([text[start + shift :][:BLOCK] for start in starts]) for shift in (0, 1)]


x, y = get_batch()
for step in range(80):
    if step % 20 == 0:
        with truth.evaluating(), torch.no_grad(), autocast:
            model.eval()
            estimate = sum(model(*get_batch())[1].item() for _ in range(20)) / 20
            model.train()
    for _ in range(ACCUMULATION):
        with autocast:
            _, loss = model(x, y)
        truth.add(len(x), x.numel())
        x, y = get_batch()
        (loss / ACCUMULATION).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    truth.step(loss=loss)
    print(f"iter {step}: loss {loss.item():.4f}")
truth.save()
