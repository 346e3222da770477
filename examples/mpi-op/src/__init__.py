"""A differentiable all-reduce."""

import torch
from mpi_op import _ops  # noqa: F401  (importing it registers the operators)

rank = torch.ops.mpi_op.rank
all_reduce = torch.ops.mpi_op.all_reduce
