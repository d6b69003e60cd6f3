"""Fit the embedding on drawn sounds alone: ``python scripts/embedding/fit.py OUT.safetensors``.

It needs torch and safetensors. The network learns to give two hearings of one sound the same
vector, and those of different sounds unrelated ones (the InfoNCE loss).
"""

from __future__ import annotations

import argparse

import drawing
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

PAIRS = 256
TEMPERATURE = 0.18


def network() -> nn.Sequential:
    """The layers of `likeness/network.rs`, with batch normalisation to fold in at the end."""
    layers: list[nn.Module] = []
    for inputs, outputs, side in ((2, 32, 4), (32, 48, 3), (48, 64, 3)):
        layers += [nn.Conv2d(inputs, outputs, side, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    layers += [nn.Conv2d(64, 256, 4), nn.BatchNorm2d(256), nn.ReLU(), nn.Conv2d(256, 64, 1)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def embed(layers: nn.Module, patches: Tensor) -> Tensor:
    """A vector of length 1 for each patch."""
    peak = patches.amax((1, 2), keepdim=True)
    planes = torch.stack([patches.log1p() / 4, (patches / peak).sqrt()], -1).permute(0, 3, 1, 2)
    with torch.autocast("cpu", enabled=layers.training):
        vectors = layers(planes).flatten(1).float()
    return nn.functional.normalize(vectors)


def loss(vectors: Tensor) -> Tensor:
    likeness = vectors @ vectors.T / TEMPERATURE - 1e4 * torch.eye(len(vectors))
    return nn.functional.cross_entropy(likeness, torch.arange(len(vectors)).roll(PAIRS))


def weights(layers: nn.Sequential) -> dict[str, Tensor]:
    """Each layer's weights by kernel column, kernel row, input and output, and its biases."""
    modules, tensors = [*layers.eval(), nn.Identity()], {}
    convolutions = [at for at, module in enumerate(modules) if isinstance(module, nn.Conv2d)]
    for number, at in enumerate(convolutions):
        layer = modules[at]
        if isinstance(modules[at + 1], nn.BatchNorm2d):
            layer = nn.utils.fuse_conv_bn_eval(layer, modules[at + 1])
        tensors[f"{number}.weight"] = layer.weight.detach().permute(2, 3, 1, 0).contiguous()
        tensors[f"{number}.bias"] = layer.bias.detach()
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--steps", type=int, default=6000)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    layers = network()
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, arguments.steps, pct_start=0.1)
    for step in range(1, arguments.steps + 1):
        value = loss(embed(layers, drawing.pairs(PAIRS)))
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {value.item():.3f}", flush=True)
    save_file(weights(layers), arguments.output)


if __name__ == "__main__":
    main()
