"""Run by test_against_timm.py in a Python that has timm: MODEL FOLDER.

Saves timm's features for FOLDER/pixels.npy. A MODEL without a tag gets random weights, which are
saved there in Hugging Face's layout.
"""

import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import save_file

name, folder = sys.argv[1], Path(sys.argv[2])
torch.manual_seed(0)
model = timm.create_model(name, pretrained="." in name, num_classes=0).eval()
scaling = {key: model.pretrained_cfg[key] for key in ("mean", "std")}
with torch.no_grad():
    if "." not in name:
        # GRN and the biases start at zero, where a mistake in them would not show.
        for parameter in model.parameters():
            parameter += torch.randn_like(parameter) * (0.3 if parameter.ndim == 1 else 0.02)
        save_file(model.state_dict(), folder / "model.safetensors")
        config = {"architecture": name, "pretrained_cfg": scaling}
        (folder / "config.json").write_text(json.dumps(config))
    scaled = (np.load(folder / "pixels.npy") / 255 - scaling["mean"]) / scaling["std"]
    images = torch.tensor(scaled).float().permute(0, 3, 1, 2)
    # timm's VGG head holds the dense layers of the classifier, which a backbone leaves out.
    features = model.forward_features(images).mean((2, 3)) if "vgg" in name else model(images)
np.save(folder / "features.npy", features.numpy())
