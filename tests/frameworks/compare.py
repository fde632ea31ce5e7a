"""Compares what a computation gives on the GPU with what it gives on the CPU."""


def assert_close(on_gpu, on_cpu, tolerance):
    """Each pair of tensors differs by at most `tolerance` times the largest value. Gives the worst ratio."""
    worst = 0.0
    for index, (got, expected) in enumerate(zip(on_gpu, on_cpu, strict=True)):
        assert got.is_cuda and not expected.is_cuda
        assert got.shape == expected.shape
        largest = expected.abs().max().item()
        assert largest > 0, f"tensor {index} is all zeros, and so shows nothing"
        error = (got.cpu().double() - expected.double()).abs().max().item() / largest
        assert error <= tolerance, f"tensor {index} differs by {error:.2g} of its largest value"
        worst = max(worst, error)
    return worst
