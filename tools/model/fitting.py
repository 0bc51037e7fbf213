"""What the finder's and the judge's training share. PyTorch is twice as quick as Keras here."""

import io
import warnings

import torch
from torch import nn

from otsuseg.progress import log

_STEPS_BETWEEN_SAVES = 500


def block(inputs, filters, size=3, stride=1):
    convolution = nn.Conv2d(inputs, filters, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU(inplace=True))


def fit(network, loss_at, *, steps, rate, checkpoint):
    """`loss_at(step)` gives a batch's loss. An interrupted fit goes on from `checkpoint`."""
    network.to(memory_format=torch.channels_last).train()
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
    parts, losses = (network, optimizer, schedule), []
    if checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint), strict=True):
            part.load_state_dict(state)
    for step in range(schedule.last_epoch, steps):
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_at(step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if (step + 1) % _STEPS_BETWEEN_SAVES == 0 or step + 1 == steps:
            torch.save([part.state_dict() for part in parts], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            log.info("%s: step %d, loss %.4f", checkpoint.stem, step + 1, sum(losses) / len(losses))
            losses.clear()
    return network.eval()


def as_onnx(network, example, name, outputs, *, open_axes):
    file = io.BytesIO()
    axes = {name: {axis: f"axis{axis}" for axis in open_axes}}
    with warnings.catch_warnings(action="ignore"):
        names = {"input_names": [name], "output_names": outputs, "dynamic_axes": axes}
        torch.onnx.export(network.eval(), (example,), file, dynamo=False, opset_version=17, **names)
    return file.getvalue()
