"""MAGMA ignores the status of cuBLAS's functions. A solve through it must be right, or raise."""

import torch

torch.backends.cuda.preferred_linalg_library("magma")
matrix, sides = (torch.eye(2) + 1).cuda(), torch.ones(2).cuda()
try:
    solution = torch.linalg.solve(matrix, sides).cpu()
except RuntimeError as error:
    assert "not supported" in str(error), error
    print("the solve raises")
else:
    torch.testing.assert_close(solution, torch.full((2,), 1 / 3))
    print("the solve is right")
