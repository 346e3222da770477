import sys

import mpi_op
import torch

weight = mpi_op.rank() + 1
x = torch.tensor([float(weight)], requires_grad=True)
total = mpi_op.all_reduce(x)
(weight * total).backward()
sys.stdout.write(f"rank {mpi_op.rank()}: sum {total.item()}, gradient {x.grad.item()}\n")
