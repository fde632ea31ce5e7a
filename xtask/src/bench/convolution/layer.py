"""Calls of a 3 x 3 f16 convolution layer, with PyTorch's defaults: NCHW, and a bias. The last is checked.

Usage: layer.py CHANNELS SIDE CALLS
"""

# This is installed only for the benchmarks, and not for the linters.
# mypy: disable-error-code="import-not-found"

import sys

import torch

channels, side, calls = map(int, sys.argv[1:])
torch.manual_seed(0)
layer, image = torch.nn.Conv2d(channels, channels, 3, padding=1).half(), torch.randn(1, channels, side, side).half()
with torch.no_grad():
    expected = layer.float()(image.float())
    layer, image = layer.half().cuda(), image.cuda()
    for _ in range(calls - 1):
        layer(image)
    got = layer(image).cpu()
torch.testing.assert_close(got.float(), expected, rtol=2**-9, atol=2**-9)
