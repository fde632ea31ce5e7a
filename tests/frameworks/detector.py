"""A small Faster R-CNN trains for three steps as it does on the CPU, while NVML reports the GPU's use."""

import copy

import pynvml
import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.rpn import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

CHANNELS, SIDE, CLASSES = 32, 128, 4
# More than there are anchors or proposals. Fewer would be drawn by lot, and each device has its own generator.
ALL = 100_000


def detector():
    layers = []
    for inputs, outputs in [(3, 16), (16, 24), (24, CHANNELS)]:
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    backbone = nn.Sequential(*layers)
    backbone.out_channels = CHANNELS
    return FasterRCNN(
        backbone,
        min_size=SIDE,
        max_size=SIDE,
        rpn_anchor_generator=AnchorGenerator(((16, 32, 64),), ((0.5, 1.0, 2.0),)),
        rpn_pre_nms_top_n_train=600,
        rpn_post_nms_top_n_train=64,
        rpn_batch_size_per_image=ALL,
        box_roi_pool=MultiScaleRoIAlign(["0"], output_size=7, sampling_ratio=2),
        box_head=TwoMLPHead(CHANNELS * 7 * 7, 64),
        box_predictor=FastRCNNPredictor(64, CLASSES),
        box_batch_size_per_image=ALL,
    )


def example():
    corners = torch.rand(3, 2) * SIDE / 2
    boxes = torch.cat([corners, corners + 16 + torch.rand(3, 2) * 44], dim=1)
    return torch.rand(3, SIDE, SIDE), {"boxes": boxes, "labels": torch.randint(1, CLASSES, (3,))}


def train(model, device, after_step=lambda: None):
    """Each step's four losses."""
    optimiser, steps = torch.optim.SGD(model.to(device).parameters(), lr=0.02, momentum=0.9), []
    images = [image.to(device) for image, _ in batch]
    targets = [{name: value.to(device) for name, value in target.items()} for _, target in batch]
    for _ in range(3):
        losses = torch.stack(list(model(images, targets).values()))
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        after_step()
        steps.append(losses.detach().cpu())
    return torch.stack(steps)


def read_use():
    readings.append((pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu, pynvml.nvmlDeviceGetMemoryInfo(gpu).used))


torch.manual_seed(0)
batch, untrained, readings = [example(), example()], detector(), []
expected = train(copy.deepcopy(untrained), "cpu")

pynvml.nvmlInit()
gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
idle = pynvml.nvmlDeviceGetMemoryInfo(gpu).used
got = train(untrained, "cuda", read_use)

assert expected.min() > 0 and expected[-1].sum() < expected[0].sum(), expected
torch.testing.assert_close(got, expected, rtol=1e-4, atol=0)
assert pynvml.nvmlDeviceGetName(gpu) == torch.cuda.get_device_name()
assert all(0 <= busy <= 100 and used >= idle + torch.cuda.memory_reserved() / 2 for busy, used in readings), readings
error = (got / expected - 1).abs().max()
print(f"the 12 losses are within {error:.1g} of the CPU's; NVML saw {readings[-1][1] >> 20} MiB")
