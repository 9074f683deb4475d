"""Two or more ranks on gloo. The truth of each holds the work of all of them.

usage: ranks.py WAY [STEPS]; $SLOW_RANK names a rank whose data is slow
"""

import os
import sys
import time

import torch
from parts import Slow, points, sgd, update
from torch import distributed, nn
from torch.utils.data import DataLoader, DistributedSampler
from truth import Truth

way, steps = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 70
for prefix, names in (
    ("OMPI_COMM_WORLD_", ("RANK", "SIZE")),
    ("PMI_", ("RANK", "SIZE")),
    ("SLURM_", ("PROCID", "NTASKS")),
):
    if prefix + names[0] in os.environ:
        os.environ.setdefault("RANK", os.environ[prefix + names[0]])
        os.environ.setdefault("WORLD_SIZE", os.environ[prefix + names[1]])
distributed.init_process_group(
    "gloo",
    os.environ.get("MEETING_PLACE"),
    **{"rank": int(os.environ["RANK"]), "world_size": int(os.environ["WORLD_SIZE"])},
)
rank, ranks = distributed.get_rank(), distributed.get_world_size()
truth, model = Truth(), nn.Sequential(nn.Linear(6, 12), Slow(0.03), nn.Linear(12, 3))


def collate(items):
    time.sleep(0.03 * (os.environ.get("SLOW_RANK") == str(rank)))
    return torch.stack([x for x, _ in items])


def batches(shard=rank, shards=ranks):
    data = points(8 * steps * shards)
    return DataLoader(data, 8, sampler=DistributedSampler(data, shards, shard), collate_fn=collate)


def made_up(seed):
    return torch.randn(steps, 8, 6, generator=torch.Generator().manual_seed(seed))


def train(model, data, samples):
    optimizer = sgd(model)
    for x in data:
        update(optimizer, model(x).square().mean())
        truth.step(samples)


def average_by_hand():
    for weight in model.parameters():
        weight.register_hook(lambda gradient: summed(gradient) / ranks)
    return model


def summed(tensor):
    tensor = tensor.clone()
    distributed.all_reduce(tensor)
    return tensor


def device_mesh(*arguments, **options):
    from torch.distributed.device_mesh import init_device_mesh

    return init_device_mesh(*arguments, **options)


def split_tensors(mesh):
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    return parallelize_module(model, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})


if way == "ddp":
    train(nn.parallel.DistributedDataParallel(model), batches(), 8 * ranks)
elif way == "ddp_on_equal_data":
    train(nn.parallel.DistributedDataParallel(model), made_up(0), 8 * ranks)
elif way == "by_hand":
    train(average_by_hand(), made_up(rank), 8 * ranks)
elif way == "by_hand_on_equal_data":
    train(average_by_hand(), made_up(0), 8 * ranks)
elif way == "fsdp":
    from torch.distributed.fsdp import fully_shard

    train(fully_shard(model, mesh=device_mesh("cpu", (ranks,))), made_up(0), 8 * ranks)
elif way == "fsdp1":
    from torch.distributed.fsdp import FullyShardedDataParallel

    train(FullyShardedDataParallel(model, device_id=torch.device("cpu")), made_up(0), 8 * ranks)
elif way == "tensor":
    train(split_tensors(device_mesh("cpu", (ranks,))), made_up(0), 8)
elif way == "tensor_by_hand":
    torch.manual_seed(rank)
    part = nn.Sequential(nn.Linear(6, 6), Slow(0.03), nn.Linear(6, 3))
    part.register_forward_hook(lambda _, __, mine: mine + (summed(mine.detach()) - mine.detach()))
    train(part, made_up(0), 8)
elif way == "tensor_and_fsdp":
    from torch.distributed.fsdp import fully_shard

    mesh = device_mesh("cpu", (ranks // 2, 2), mesh_dim_names=("outer", "inner"))
    train(fully_shard(split_tensors(mesh["inner"]), mesh=mesh["outer"]), made_up(rank // 2), 4 * ranks)
elif way == "pipeline":
    from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

    part = model[:2] if rank == 0 else model[2:]
    stage = PipelineStage(part, rank, 2, torch.device("cpu"))
    schedule, optimizer = ScheduleGPipe(stage, 2, loss_fn=nn.functional.mse_loss), sgd(part)
    for x in batches(0, 1):
        schedule.step(x) if rank == 0 else schedule.step(target=torch.zeros(8, 3))
        optimizer.step()
        truth.step(8)
elif way == "pipeline_by_hand":
    part = model[:2] if rank == 0 else model[2:]
    optimizer, passed = sgd(part), torch.empty(8, 12)
    for x in made_up(0):
        if rank == 0:
            hidden = part(x)
            distributed.send(hidden.detach(), 1)
            distributed.recv(passed, 1)
            hidden.backward(passed)
        else:
            distributed.recv(passed, 0)
            hidden = passed.clone().requires_grad_()
            part(hidden).square().mean().backward()
            distributed.send(hidden.grad, 0)
        optimizer.step()
        truth.step(8)
truth.save()
distributed.barrier()
distributed.destroy_process_group()
