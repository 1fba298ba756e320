"""Run by test_accelerate.py under torchrun: data and tensor parallelism, against a stock model on the whole batch."""

import copy
import itertools
import os

import gemmux.torch
import torch
import torch.distributed as dist
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.testing import assert_close

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2,))
torch.manual_seed(0)
stock = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.GELU(), torch.nn.Linear(8, 6)).double()
untouched, x = copy.deepcopy(stock), torch.randn(4, 3, 6, dtype=torch.float64)
expected = stock(x)
expected.square().mean().backward()
gradients = [parameter.grad for parameter in stock.parameters()]


def accelerated(model):
    assert gemmux.torch.accelerate(model).changed == ["0", "2"]
    return model


def split(model):
    return parallelize_module(model, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})


replicas = torch.nn.parallel.DistributedDataParallel(accelerated(copy.deepcopy(untouched)))
replicas(x.chunk(2)[dist.get_rank()]).square().mean().backward()
assert_close([parameter.grad for parameter in replicas.parameters()], gradients)

for model in (split(accelerated(copy.deepcopy(untouched))), accelerated(split(copy.deepcopy(untouched)))):
    with CommDebugMode() as communication:
        result = model(x)
        result.square().mean().backward()
    assert communication.get_total_counts() == 1, "only the second layer's sums need reducing"
    assert_close(result, expected)
    assert_close([parameter.grad.full_tensor() for parameter in model.parameters()], gradients)

weight, bias, residual = untouched[0].weight.detach(), untouched[0].bias.detach(), torch.randn(3, 8).double()
for of_x, of_weight in itertools.product(
    [Replicate(), Shard(0), Shard(1), Shard(2)], [Replicate(), Shard(0), Shard(1)]
):
    shards = distribute_tensor(x, mesh, [of_x]), distribute_tensor(weight, mesh, [of_weight])
    copies = distribute_tensor(bias, mesh), distribute_tensor(residual, mesh)
    assert_close(gemmux.matmul(shards[0], shards[1].T).full_tensor(), x @ weight.T)
    for activation in (None, "relu"):
        result = gemmux.linear(*shards, copies[0], activation=activation, residual=copies[1])
        assert_close(result.full_tensor(), gemmux.linear(x, weight, bias, activation=activation, residual=residual))

# Gloo's threads outlive destroy_process_group(), and abort the process if they free a tensor while Python shuts down.
os._exit(0)
