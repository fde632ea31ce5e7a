"""PyTorch's attention in f16, by the kernel that it chooses, checked against the CPU.

Usage: attention.py HEADS TOKENS HEAD_SIZE [masked]
"""

# PyTorch is installed only for the benchmarks, and not for the linters.
# mypy: disable-error-code="import-not-found"

import sys

import torch
from torch.nn.functional import scaled_dot_product_attention as attend

torch.manual_seed(0)
heads, tokens, size = map(int, sys.argv[1:4])
operands = [torch.randn(1, heads, tokens, size).half() for _ in "qkv"]
if sys.argv[4:] == ["masked"]:
    operands.append(torch.randn(1, 1, tokens, tokens).half())
found = attend(*(operand.cuda() for operand in operands)).cpu()
torch.testing.assert_close(found.float(), attend(*(operand.float() for operand in operands)), rtol=0, atol=2e-3)
