"""Compiles each launch of a Triton scan, with no GPU, and prints what it takes of one.

Arguments: the compute capability (such as 90), the dtype, the channels and the states.
"""

import re
import subprocess
import sys
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from modeling_ecg_mamba import ops_triton

capability, dtype, channels, states = sys.argv[1:]


def launch(kernel, programs, *arguments, **constants):
    signature = dict(zip(kernel.arg_names, map(mangle_type, arguments), strict=False))
    source = ASTSource(kernel, signature | dict.fromkeys(constants, "constexpr"), constants)
    target = GPUTarget("cuda", int(capability), 32)
    compiled = triton.compile(source, target, ops_triton.OPTIONS)
    with tempfile.NamedTemporaryFile() as binary:
        binary.write(compiled.asm["cubin"])
        binary.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary.name]
        )
    registers, spilled = re.search(rb"REG:(\d+) STACK:(\d+)", usage).groups()
    print(kernel.__name__, constants, f"{int(registers)} registers, {int(spilled)} bytes spilled")


u, B = (torch.empty(1, 1000, int(n), dtype=getattr(torch, dtype)) for n in (channels, states))
A = torch.empty(int(channels), int(states))
inputs = (u, u, A, B, B, A[:, 0], u, A[None])
out, final, saved = ops_triton._forward(launch, True, *inputs)
ops_triton._backward(launch, False, *inputs, saved, out, final)
