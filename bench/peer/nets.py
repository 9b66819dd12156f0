"""DTUNet and its loss in plain PyTorch: the oracle for numbers and the peer for speed.

Weights live in a flat dict under the names that the paper's published checkpoints use,
in PyTorch's layouts, so a dict from here is also what a user would bring to import.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

Weights = dict[str, Tensor]
EPS = 1e-6

# DTUNet's two decoders, as (lumen, centerline) name pairs from coarse to fine.
BRIDGE, HEAD = ("bridge", "bridge2"), ("out", "out2")
TRANS = [("trans_1", "trans_12"), ("trans_2", "trans_22"), ("trans_3", "trans_32")]
UP = [("up_1", "up_12"), ("up_2", "up_22"), ("up_3", "up_32")]


def add_conv(
    w: Weights,
    name: str,
    cin: int,
    cout: int,
    k: int = 3,
    *,
    bias: bool = True,
    transposed: bool = False,
) -> None:
    shape = (cin, cout, k, k, k) if transposed else (cout, cin, k, k, k)
    w[f"{name}.weight"] = torch.randn(shape) * (1.5 / (cin * k**3)) ** 0.5
    if bias:
        w[f"{name}.bias"] = 0.1 * torch.randn(cout)


def add_norm(w: Weights, name: str, c: int, *, running: bool) -> None:
    w[f"{name}.weight"] = 1 + 0.1 * torch.randn(c)
    w[f"{name}.bias"] = 0.1 * torch.randn(c)
    if running:
        w[f"{name}.running_mean"] = 0.1 * torch.randn(c)
        w[f"{name}.running_var"] = 0.75 + 0.5 * torch.rand(c)


def dtunet_weights(width: int = 32) -> Weights:
    """Random DTUNet weights; no norm is the identity, so a dropped term shows."""
    w: Weights = {}

    def unit(name: str, cin: int, cout: int, conv: str = "conv1") -> None:
        add_conv(w, f"{name}.{conv}", cin, cout, transposed=conv == "deconv1")
        add_norm(w, f"{name}.bn1", cout, running=True)

    def pair(name: str, cin: int, mid: int, cout: int) -> None:
        unit(f"{name}.0", cin, mid)
        unit(f"{name}.1", mid, cout)

    for level in range(3):
        c = width << level
        pair(f"down_{level + 1}", c // 2 if level else 1, c // 2, c)
    for branch in range(2):
        pair(BRIDGE[branch], 4 * width, 4 * width, 8 * width)
        add_conv(w, HEAD[branch], width, 1)
    for level in range(3):
        c, fuse = 8 * width >> level, f"fb{level + 1}"
        unit(f"{fuse}.conv1", 2 * c, c)
        add_conv(w, f"{fuse}.ca.sharedMLP.0", c, c // 8, 1, bias=False)
        add_conv(w, f"{fuse}.ca.sharedMLP.2", c // 8, c, 1, bias=False)
        add_conv(w, f"{fuse}.sa.conv", 2, 1, bias=False)
        for branch in range(2):
            unit(TRANS[level][branch], c, c, "deconv1")
            pair(UP[level][branch], c + c // 2, c // 2, c // 2)
    return w


def conv(w: Weights, name: str, x: Tensor, stride: int = 1) -> Tensor:
    kernel = w[f"{name}.weight"]
    return F.conv3d(x, kernel, w.get(f"{name}.bias"), stride, kernel.shape[-1] // 2)


def deconv(w: Weights, name: str, x: Tensor) -> Tensor:
    return F.conv_transpose3d(x, w[f"{name}.weight"], w[f"{name}.bias"], 2, 1, 1)


def dtunet(w: Weights, x: Tensor, *, training: bool, lumen_only: bool = False) -> list[Tensor]:
    """Logits of the lumen and, unless `lumen_only`, of the centerline."""

    def norm_act(name: str, y: Tensor) -> Tensor:
        mean, var, gain, shift = (
            w[f"{name}.bn1.{k}"] for k in ("running_mean", "running_var", "weight", "bias")
        )
        return F.leaky_relu(F.batch_norm(y, mean, var, gain, shift, training), 0.2)

    def unit(name: str, y: Tensor) -> Tensor:
        return norm_act(name, conv(w, f"{name}.conv1", y))

    def pair(name: str, y: Tensor) -> Tensor:
        return unit(f"{name}.1", unit(f"{name}.0", y))

    def fusion(name: str, branches: list[Tensor]) -> Tensor:
        def mlp(v: Tensor) -> Tensor:
            hidden = F.leaky_relu(conv(w, f"{name}.ca.sharedMLP.0", v), 0.2)
            return conv(w, f"{name}.ca.sharedMLP.2", hidden)

        a = unit(f"{name}.conv1", torch.cat(branches, 1))
        # Maxima keep their index: the gradient goes to the first of equal values.
        peak = a.flatten(2).max(2).values if training else a.amax((2, 3, 4))
        c = a * torch.sigmoid(mlp(a.mean((2, 3, 4), True)) + mlp(peak[..., None, None, None]))
        pooled = torch.cat([c.mean(1, True), c.max(1, True).values], 1)
        return F.leaky_relu(a + c * torch.sigmoid(conv(w, f"{name}.sa.conv", pooled)), 0.2)

    skips = []
    for level in range(3):
        skips.append(pair(f"down_{level + 1}", x))
        x = F.max_pool3d(skips[-1], 2)
    branches = [pair(name, x) for name in BRIDGE]
    for level in range(3):
        shared, skip = fusion(f"fb{level + 1}", branches), skips.pop()
        if level == 2 and lumen_only:
            branches.pop()
        for b, features in enumerate(branches):
            name = TRANS[level][b]
            grown = norm_act(name, deconv(w, f"{name}.deconv1", features + shared))
            branches[b] = pair(UP[level][b], torch.cat([grown, skip], 1))
    return [conv(w, HEAD[b], y) for b, y in enumerate(branches)]


def dice_loss(p: Tensor, t: Tensor) -> Tensor:
    """Over the whole batch, with squares below the line, as DTUNet was trained."""
    return 1 - (2 * (p * t).sum() + EPS) / (p.square().sum() + t.square().sum() + EPS)


def cldice_loss(lumen_p: Tensor, line_p: Tensor, lumen: Tensor, line: Tensor) -> Tensor:
    precision = ((lumen * line_p).sum() + EPS) / (line_p.sum() + EPS)
    sensitivity = ((lumen_p * line).sum() + EPS) / (line.sum() + EPS)
    return 1 - 2 * precision * sensitivity / (precision + sensitivity)


def topology_aware_loss(
    logits: list[Tensor], lumen: Tensor, line: Tensor, alpha: float = 0.2
) -> Tensor:
    lumen_p, line_p = (y.to(lumen.dtype).sigmoid() for y in logits)
    overlap = (dice_loss(lumen_p, lumen) + dice_loss(line_p, line)) / 2
    return (1 - alpha) * overlap + alpha * cldice_loss(lumen_p, line_p, lumen, line)
