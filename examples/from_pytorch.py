"""From a PyTorch module to a checked kernel. Needs the `torch` extra: pip install '.[torch]'."""

import subprocess

import numpy as np
import torch
from iree.compiler.extras.fx_importer import FxImporter
from iree.compiler.tools.binaries import find_tool

import ascfuse

TO_LINALG = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


def to_linalg(module: torch.nn.Module, *inputs: torch.Tensor) -> str:
    """Exports through torch-mlir's importer and pipeline, which IREE's wheel ships."""
    importer = FxImporter()
    importer.import_frozen_program(torch.export.export(module, inputs).run_decompositions(), func_name="forward")
    command = [find_tool("iree-opt"), f"--pass-pipeline={TO_LINALG}"]
    return subprocess.run(command, input=str(importer.module), stdout=subprocess.PIPE, text=True, check=True).stdout


class GatedNorm(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(width))

    def forward(self, x: torch.Tensor, gate: torch.Tensor) -> torch.Tensor:
        x = x * torch.nn.functional.silu(gate)
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.weight


torch.manual_seed(0)
module, x, gate = GatedNorm(1024), torch.randn(2048, 1024), torch.randn(2048, 1024)

program = ascfuse.compile(to_linalg(module, x, gate))
(y,) = program.run(x.numpy(), gate.numpy())
np.testing.assert_allclose(y, module(x, gate).detach().numpy(), rtol=1e-4, atol=1e-5)
print("The simulated kernel agrees with PyTorch.", program.profile(), sep="\n")
