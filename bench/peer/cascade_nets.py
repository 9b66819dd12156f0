"""The cascade's networks and the soft skeleton in plain PyTorch, in the manner of nets.py."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from nets import Weights, add_conv, add_norm, cldice_loss, conv, deconv
from torch import Tensor


def unet_weights(in_channels: int = 1, width: int = 16, prefix: str = "") -> Weights:
    """Random weights of the cascade's depth-4 instance-norm U-Net."""
    w: Weights = {}

    def pair(name: str, cin: int, cout: int) -> None:
        for half, c in (("conv1", cin), ("conv2", cout)):
            add_conv(w, f"{prefix}{name}.{half}.conv", c, cout)
            add_norm(w, f"{prefix}{name}.{half}.adn.N", cout, running=False)

    for level in range(4):
        c = width << level
        pair(f"conv{level + 1}", c // 2 if level else in_channels, c)
    for level in range(3):
        c = 4 * width >> level
        add_conv(w, f"{prefix}up_{level + 1}.conv_trans.conv", 2 * c, c, transposed=True)
        pair(f"up_{level + 1}", 2 * c, c)
    add_conv(w, f"{prefix}final_conv_1", width, 1, 1)
    return w


def unet(w: Weights, x: Tensor, prefix: str = "") -> Tensor:
    def unit(name: str, y: Tensor, stride: int = 1) -> Tensor:
        y = F.instance_norm(
            conv(w, f"{name}.conv", y, stride),
            weight=w[f"{name}.adn.N.weight"],
            bias=w[f"{name}.adn.N.bias"],
        )
        return F.leaky_relu(y, 0.1)

    def pair(name: str, y: Tensor, stride: int = 1) -> Tensor:
        return unit(f"{prefix}{name}.conv2", unit(f"{prefix}{name}.conv1", y, stride))

    skips = []
    for level in range(4):
        x = pair(f"conv{level + 1}", x, 2 if level else 1)
        skips.append(x)
    skips.pop()
    for level in range(3):
        grown = deconv(w, f"{prefix}up_{level + 1}.conv_trans.conv", x)
        x = pair(f"up_{level + 1}", torch.cat([skips.pop(), grown], 1))
    return conv(w, f"{prefix}final_conv_1", x)


def cascade_weights(width: int = 16) -> Weights:
    return unet_weights(1, width, "network_segmentation.") | unet_weights(
        2, width, "network_skeleton."
    )


def cascade(w: Weights, x: Tensor) -> list[Tensor]:
    """Logits of the lumen and of the skeleton, which sees the image and the lumen's probability."""
    lumen = unet(w, x, "network_segmentation.")
    return [lumen, unet(w, torch.cat([x, lumen.sigmoid().to(x.dtype)], 1), "network_skeleton.")]


def soft_skeleton(x: Tensor, iterations: int) -> Tensor:
    """Shit et al. 2021: erosion by the 6-neighbour cross, dilation by the 3x3x3 box."""

    def erode(v: Tensor) -> Tensor:
        a, b, c = (
            F.max_pool3d(-v, k, 1, tuple(n // 2 for n in k))
            for k in ((3, 1, 1), (1, 3, 1), (1, 1, 3))
        )
        return -torch.maximum(torch.maximum(a, b), c)

    skeleton = torch.zeros_like(x)
    for _ in range(iterations + 1):
        eroded = erode(x)
        ridge = F.relu(x - F.max_pool3d(eroded, 3, 1, 1))
        skeleton = skeleton + F.relu(ridge * (1 - skeleton))
        x = eroded
    return skeleton


def soft_cldice_loss(p: Tensor, lumen: Tensor, line: Tensor, iterations: int = 10) -> Tensor:
    return cldice_loss(p, soft_skeleton(p, iterations), lumen, line)
