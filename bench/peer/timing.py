#!/usr/bin/env python3
"""Times the PyTorch peer. One JSON line a case: median ms and peak MiB.

timing.py CASE[:MODE]...     MODE is plain (fp32/TF32 eager, as the paper ran it),
                            amp (half precision, channels-last) or
                            best (amp + torch.compile + a CUDA graph; the default)
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import cascade_nets
import nets
import torch
from torch import Tensor

GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
Step = Callable[[], Tensor]
TRAINED_DTUNET = partial(nets.dtunet, training=True)
CASCADE_BATCH = (2, 1, 64, 192, 192)


def place(t: Tensor, mode: str) -> Tensor:
    last = mode != "plain" and t.dim() == 5
    return t.to(DEVICE, memory_format=torch.channels_last_3d if last else torch.contiguous_format)


def compiled(f: Callable, mode: str) -> Callable:
    return torch.compile(f, dynamic=False) if mode == "best" else f


def inference(weights: nets.Weights, net: Callable, shape: tuple[int, ...], mode: str) -> Step:
    dtype = torch.float32 if mode == "plain" else torch.half if GPU else torch.bfloat16
    w = {k: place(v.to(dtype), mode) for k, v in weights.items()}
    x = place(torch.rand(shape).to(dtype), mode)
    run = compiled(lambda v: net(w, v).sigmoid(), mode)
    return torch.no_grad()(lambda: run(x))


def learner(
    weights: nets.Weights, mode: str, net: Callable = TRAINED_DTUNET, frozen: str = "running_"
) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """From (image, lumen, centerline) to the loss, by a step that updates `weights` in place."""
    learnt = [v.requires_grad_() for k, v in weights.items() if frozen not in k]
    adam = torch.optim.Adam(learnt, 1e-3, weight_decay=5e-4, fused=True, capturable=GPU)

    def loss(image: Tensor, lumen: Tensor, line: Tensor) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=mode != "plain"):
            logits = net(weights, image)
        return nets.topology_aware_loss(logits, lumen, line)

    run = compiled(loss, mode)

    def step(image: Tensor, lumen: Tensor, line: Tensor) -> Tensor:
        adam.zero_grad()
        value = run(image, lumen, line)
        value.backward()
        adam.step()
        return value.detach()

    return step


def labels(shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    noise = torch.rand(shape, device=DEVICE)
    return (noise < 0.03).float(), (noise < 0.004).float()


def training(
    weights: nets.Weights, net: Callable, frozen: str, shape: tuple[int, ...], mode: str
) -> Step:
    step = learner({k: place(v, mode) for k, v in weights.items()}, mode, net, frozen)
    return partial(step, place(torch.rand(shape), mode), *labels(shape))


def soft_cldice(mode: str) -> Step:
    p = torch.rand(CASCADE_BATCH, device=DEVICE, requires_grad=True)
    lumen, line = labels(CASCADE_BATCH)
    run = compiled(lambda v: cascade_nets.soft_cldice_loss(v, lumen, line, 10), mode)
    return lambda: torch.autograd.grad(run(p), p)[0]


CASES: dict[str, Callable[[str], Step]] = {
    "dtunet-infer": lambda m: inference(
        nets.dtunet_weights(),
        lambda w, x: nets.dtunet(w, x, training=False, lumen_only=True)[0],
        (16 if GPU else 1, 1, 64, 64, 64),
        m,
    ),
    "dtunet-train": lambda m: training(
        nets.dtunet_weights(), TRAINED_DTUNET, "running_", (4 if GPU else 1, 1, 64, 64, 64), m
    ),
    "unet-infer": lambda m: inference(
        cascade_nets.unet_weights(), cascade_nets.unet, CASCADE_BATCH, m
    ),
    "cascade-train": lambda m: training(
        cascade_nets.cascade_weights(), cascade_nets.cascade, "network_skeleton.", CASCADE_BATCH, m
    ),
    "soft-cldice": soft_cldice,
}


def finish() -> None:
    if GPU:
        torch.cuda.synchronize()


def median_ms(step: Step, graph: bool) -> float:
    with torch.cuda.stream(torch.cuda.Stream() if GPU else None):
        for _ in range(3):
            step()
    finish()
    if GPU:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    if graph and GPU:
        captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(captured):
            step()
        step = captured.replay
    samples, repeats = [], 10 if GPU else 1
    for _ in range(7):
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        finish()
        samples.append((time.perf_counter() - start) * 1e3 / repeats)
    return statistics.median(samples)


def main() -> None:
    torch.backends.cudnn.benchmark = True
    for argument in sys.argv[1:] or CASES:
        case, _, mode = argument.partition(":")
        mode = mode or "best"
        step = CASES[case](mode)
        ms = median_ms(step, graph=mode == "best")
        peak_mib = torch.cuda.max_memory_allocated() >> 20 if GPU else None
        if not step().isfinite().all():
            sys.exit(f"{argument}: the result is not finite, so its time means nothing")
        print(
            json.dumps(
                {
                    "case": case,
                    "mode": mode,
                    "ms": round(ms, 3),
                    "torch": torch.__version__,
                    "peak_mib": peak_mib,
                    "device": torch.cuda.get_device_name() if GPU else "cpu",
                }
            ),
            flush=True,
        )


if __name__ == "__main__":
    main()
