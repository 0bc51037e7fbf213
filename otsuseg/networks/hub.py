"""Finds weights in Hugging Face's layout: config.json beside model.safetensors."""

import re
from pathlib import Path

from otsuseg.errors import OtsusegError
from otsuseg.files import read_json
from otsuseg.networks.scaling import Scaling

_FILES = ("config.json", "model.safetensors")


def find_folder(weights: str) -> Path:
    """The folder that `weights` names, holds it or, for a Hugging Face name, was downloaded to."""
    path = Path(weights).expanduser().absolute()
    if path.exists():
        folder = path if path.is_dir() else path.parent
        if path not in (folder, folder / _FILES[1]) or not all(
            (folder / name).is_file() for name in _FILES
        ):
            raise OtsusegError(
                f"{weights} is neither a Keras .h5 file nor a folder with {' and '.join(_FILES)}."
            )
        return folder
    name = weights.removeprefix("hf://")
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or name.endswith((".safetensors", ".pth")):
        raise OtsusegError(f"The weights {weights} do not exist.")
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(name, file)).parent for file in _FILES][-1]


def architecture(folder: Path) -> str:
    """What network the weights are for, in timm's or Transformers' words."""
    config = read_json(folder / "config.json")
    return str(config.get("architecture") or config.get("model_type"))


def stated_scaling(folder: Path) -> Scaling | None:
    """The input scaling that timm records with its weights."""
    stated = read_json(folder / "config.json").get("pretrained_cfg", {})
    return Scaling(stated["mean"], stated["std"]) if "mean" in stated else None
