"""Runs the operators of PyTorch's own database on the GPU and the CPU.

The first argument is `float32` for every operator in that type, or `sample` for a seeded choice of them in the other
types and of their gradients. Others choose the cases whose names contain them.
"""

import itertools
import random
import sys
from pathlib import Path

import torch
from isolated import chosen, run_cases
from torch.utils._pytree import tree_leaves, tree_map

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from harness.excuses import read_excuses

EXCUSED = read_excuses(Path(__file__).with_name("operators.toml"))
OTHER_TYPES = [torch.float64, torch.complex64, torch.float16, torch.bfloat16, torch.int64]
SAMPLED = 1 / 7
# PyTorch's own test of float32, test_compare_cpu, allows 1e-3. The 16-bit types get eight roundings.
TOLERANCES = {torch.float64: 1e-7, torch.float16: 2**-7, torch.bfloat16: 2**-4}


def eigenpairs(values, vectors):
    """The matrix that they stand for, and the values in one order."""
    return eigenvalues(values), vectors * values.unsqueeze(-2) @ torch.linalg.inv(vectors)


def eigenvalues(values):
    return values.gather(-1, (values.real + 0.37 * values.to(torch.complex128).imag).argsort(-1))


def singular_triples(left, values, right):
    rank = values.shape[-1]
    return values, left[..., :rank] * values.unsqueeze(-2) @ right[..., :rank, :], left.shape, right.shape


def sorted_keys(order, sample):
    """Keys that tie may come in any order, unless the sort is stable."""
    dim = sample.args[0] if sample.args else sample.kwargs.get("dim", -1)
    return order if sample.kwargs.get("stable") else (sample.input.cpu().gather(dim, order), order.sort(dim).values)


def normalised(result, sample):
    """Outside training, the CPU returns empty statistics."""
    return result if sample.args[-3] else result[0]


# Of results that mathematics leaves open, such as the signs of eigenvectors, the part that it settles.
SETTLED = {
    "_native_batch_norm_legit": normalised,
    "argsort": sorted_keys,
    "linalg.eig": lambda result, _: eigenpairs(*result),
    "linalg.eigh": lambda result, _: eigenpairs(*result),
    "linalg.eigvals": lambda result, _: eigenvalues(result),
    "linalg.svd": lambda result, _: singular_triples(*result),
    "native_batch_norm": normalised,
    "svd": lambda result, _: singular_triples(result[0], result[1], result[2].mH),
}
# Options that take the chance out of an operator.
WITHOUT_DROPOUT = {
    "nn.functional.multi_head_attention_forward": {"training": False},
    "nn.functional.scaled_dot_product_attention": {"dropout_p": 0.0},
}


def has_reference(operator, sample):
    if operator.name == "_softmax_backward_data":
        # Only the GPU's kernel takes a mixture of types.
        return sample.args[-1] == sample.input.dtype
    # The CPU has no LU without pivoting.
    return sample.kwargs.get("pivot", True)


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def operands(sample):
    return tensors_in([sample.input, sample.args, sample.kwargs])


def samples_of(operator, dtype, with_gradients):
    """The first three, which are often empty or scalars, and the largest of the next forty."""
    samples = list(itertools.islice(operator.sample_inputs("cuda", dtype, requires_grad=with_gradients), 43))
    samples = [sample for sample in samples if has_reference(operator, sample)]
    assert samples, "it has no samples"
    for sample in samples:
        sample.kwargs.update(WITHOUT_DROPOUT.get(operator.full_name, {}))
    later = sorted(samples[3:], key=lambda sample: sum(operand.numel() for operand in operands(sample)))
    return samples[:3] + later[-1:]


def to_cpu(value):
    if isinstance(value, torch.Tensor):
        copy = value.detach().cpu()
        if value.layout == torch.strided and value.storage_offset() and not value.is_conj():
            # `as_strided` may read outside a view, so it takes its whole storage along.
            storage = value.untyped_storage().cpu()
            copy = copy.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride())
        return copy.requires_grad_(value.requires_grad)
    return "cpu" if isinstance(value, torch.device | str) and str(value).startswith("cuda") else value


def cpu_may_round_sums(operator, sample):
    """Without bfloat16 instructions, a CPU rounds the partial sums of a transposed convolution and cuDNN does not.

    If the output's padding reaches the stride, PyTorch uses no library on either device, and both round alike.
    """
    if "conv_transpose" not in operator.full_name:
        return False
    padding, stride = sample.kwargs.get("output_padding", 0), sample.kwargs.get("stride", 1)
    return bool((torch.tensor(padding) < torch.tensor(stride)).all())


def widened(value):
    return value.cpu().float() if isinstance(value, torch.Tensor) else value


def values(operator, sample):
    result = operator(sample.input, *sample.args, **sample.kwargs)
    if settle := SETTLED.get(operator.full_name):
        return settle(tree_map(to_cpu, result), sample)
    return sample.output_process_fn_grad(result)


def gradients(operator, sample):
    """Those of a weighted sum of the results."""
    result = sample.output_process_fn_grad(operator(sample.input, *sample.args, **sample.kwargs))
    outputs = [output.to_dense() for output in tensors_in(result) if output.requires_grad]
    numbers = torch.Generator().manual_seed(0)
    weights = [torch.rand(output.shape, generator=numbers).to(output) for output in outputs]
    leaves = [operand for operand in operands(sample) if operand.requires_grad]
    return outputs and leaves and torch.autograd.grad(outputs, leaves, weights, materialize_grads=True)


def compare(case):
    operator, dtype, compute = case
    torch.manual_seed(0)
    samples = samples_of(operator, dtype, compute is gradients)
    if operator.full_name in EXCUSED:
        for sample in samples:
            compute(operator, sample)
        torch.cuda.synchronize()
        return "run without a reference"
    for sample in samples:
        on_cpu = sample.transform(lambda value: value)
        move = widened if dtype == torch.bfloat16 and cpu_may_round_sums(operator, sample) else to_cpu
        on_cpu.input, on_cpu.args, on_cpu.kwargs = tree_map(move, (sample.input, sample.args, sample.kwargs))
        expected, got = compute(operator, on_cpu), compute(operator, sample)
        torch.cuda.synchronize()
        tolerance = TOLERANCES.get(dtype, 1e-3)
        # Beside 16-bit results, the GPU gives a normalisation's statistics in float32.
        options = {"equal_nan": True, "check_device": False, "check_dtype": dtype.itemsize > 2}
        torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance, **options)
    return "match"


def cases():
    from torch.testing._internal.common_methods_invocations import op_db

    unknown = EXCUSED.keys() - {operator.full_name for operator in op_db}
    assert not unknown, f"operators.toml lists what is no operator: {unknown}"

    def comparable(dtype):
        on_both = [it for it in op_db if all(it.supports_dtype(dtype, device) for device in ["cpu", "cuda"])]
        return [operator for operator in on_both if operator.full_name not in EXCUSED]

    def some(operators, seed):
        return [it for it in operators if random.Random(f"{it.full_name} {seed}").random() < SAMPLED]

    if sys.argv[1] == "float32":
        on_gpu = [it for it in op_db if it.supports_dtype(torch.float32, "cuda")]
        every = [(it, torch.float32, values) for it in on_gpu if EXCUSED.get(it.full_name) != "absent"]
    else:
        differentiable = [operator for operator in comparable(torch.float32) if operator.supports_autograd]
        every = [(operator, dtype, values) for dtype in OTHER_TYPES for operator in some(comparable(dtype), dtype)]
        every += [(operator, torch.float32, gradients) for operator in some(differentiable, "gradients")]
    names = [f"{operator.full_name} {dtype} {how.__name__}".replace("torch.", "") for operator, dtype, how in every]
    return chosen(zip(names, every, strict=True), sys.argv[2:])


if __name__ == "__main__":
    run_cases(cases, compare)
