"""The network that tells healthy and infected red cells, white cells and debris apart."""

import numpy as np
import torch
from fitting import as_onnx, block, fit
from torch import nn

from otsuseg.smears.windows import SIDE

BATCH = 128


class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            block(4, 24, 4, 2),
            block(24, 48, 3, 2),
            block(48, 48),
            block(48, 80, 3, 2),
            block(80, 80),
            block(80, 128, 3, 2),
        )
        self.head = nn.Linear(128, 4)
        self.register_buffer("glass", torch.tensor([72.0, 128, 128, 64])[:, None, None])

    def forward(self, windows):
        maps = self.body((windows.permute(0, 3, 1, 2) - self.glass) / 32)
        features = torch.cat([maps[:, :64].mean((2, 3)), maps[:, 64:].amax((2, 3))], dim=1)
        return self.head(features), features


def train_judge(windows, labels, *, steps, checkpoint):
    """Windows are drawn in proportion to their latest loss, which mines the hard ones."""
    torch.manual_seed(0)
    network, hardness = Judge(), np.full(len(labels), 0.4, np.float32)

    def loss_at(step):
        rng = np.random.default_rng(step)
        offered = rng.integers(len(labels), size=12 * BATCH)
        chances = hardness[offered].astype(float)
        rows = rng.choice(offered, BATCH, replace=False, p=chances / chances.sum())
        batch = np.rot90(windows[rows], step % 4, (1, 2))
        batch = torch.from_numpy(np.ascontiguousarray(batch[:, ::-1] if step % 8 > 3 else batch))
        logits = network(_recoloured(batch.float(), rng))[0].float()
        targets = torch.from_numpy(labels[rows])
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        # Capped, or a wrong label would be shown for ever.
        hardness[rows] = 0.12 + losses.detach().numpy().clip(0, 0.45)
        return losses.mean()

    return fit(network, loss_at, steps=steps, rate=5e-3, checkpoint=checkpoint)


def _recoloured(windows, rng):
    """Turn and scale the two channels of odd colour."""
    factors = np.exp(rng.normal(0, 0.2, BATCH) + 1j * rng.normal(0, 0.25, BATCH))
    mixing = np.tile(np.eye(4, dtype=np.float32), (BATCH, 1, 1))
    mixing[:, 1, 1] = mixing[:, 2, 2] = factors.real
    mixing[:, 1, 2], mixing[:, 2, 1] = factors.imag, -factors.imag
    with torch.autocast("cpu", enabled=False):
        pixels = (windows - 128).view(BATCH, -1, 4) @ torch.from_numpy(mixing)
    return pixels.view(windows.shape) + 128


def judge_onnx(network):
    example = torch.zeros(2, SIDE, SIDE, 4)
    return as_onnx(network, example, "windows", ["logits", "features"], open_axes=[0])
