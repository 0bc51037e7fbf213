"""Every setting of a training, as data. A run records its recipe whole."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Input:
    """How a picture becomes the network's input."""

    size: int = 56
    interpolation: Literal["area", "linear", "cubic", "lanczos", "nearest"] = "area"
    segmentation: Literal["none", "stain", "stain-1", "global"] = "none"
    """``stain-1`` is ``stain`` as it was at revision 1."""
    window: float = 1
    """Below 1, only this share of a ``stain`` image's side is seen, around its strongest stain."""
    normalization: Literal["none", "stain", "cell"] = "none"
    """``stain`` maps colours to a fixed reference; ``cell`` divides by the cell's own colour."""


@dataclass(frozen=True)
class Network:
    model: str = "cnn12"
    """``cnn12``, ``compact``, ``hybrid``, ``svm`` or a backbone. A run may say ``own:NAME``."""
    filters: tuple[int, ...] = (32, 64)
    """One convolution block for each number, in ``cnn12``, ``compact`` and ``hybrid``."""
    kernel: int = 3
    batch_norm: bool = True
    pool_first: bool = True
    """Pool before batch normalisation, which then has a quarter of the work."""
    padding: Literal["same", "valid"] = "valid"
    head: tuple[int, ...] = (128,)
    """Widths of the dense layers before the dropout and the output layer."""
    dropout: float = 0.5
    backbone: str = "efficientnet-b7"
    """The second branch of ``hybrid``."""
    weights: str = "imagenet"
    """``imagenet``, ``none``, a file or a Hugging Face name."""
    frozen: str = "all"
    """``all``, ``none`` or the name of the backbone's last frozen layer."""
    pooling: Literal["average", "flatten"] = "average"
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    """RGB input scaling on a scale of 0 to 1; empty means what the weights expect."""
    cached_views: int = 0
    """Run a frozen backbone once on this many fixed views of each image; 0 turns that off."""


@dataclass(frozen=True)
class Augmentation:
    """Upper limits of random changes to training images. Zero turns one off."""

    flip_horizontal: bool = False
    flip_vertical: bool = False
    rotation: float = 0
    """Degrees either way."""
    shift: float = 0
    """Fraction of the side."""
    zoom: float = 0
    """Scale from 1 - zoom to 1 + zoom."""
    shear: float = 0
    """Degrees either way."""
    perspective: float = 0
    """How far each corner moves, as a fraction of the side."""
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    """These three multiply by 1 - x to 1 + x."""
    hue: float = 0
    """Degrees either way."""
    channel_shuffle: float = 0
    """Chance that the colour channels change places."""
    blur: float = 0
    """Gaussian sigma in input pixels."""
    sharpen: float = 0
    """Strength of an unsharp mask."""
    noise: float = 0
    """Standard deviation in grey levels."""
    pixel_dropout: float = 0
    """Fraction of pixels blanked."""
    elastic: float = 0
    """Standard deviation of a smooth displacement, as a fraction of the side."""
    jpeg: int = 0
    """Lowest JPEG quality."""


@dataclass(frozen=True)
class Recipe:
    """The values here are the `default` recipe."""

    name: str = "default"
    description: str = "The 12-layer CNN, small and quick on a laptop"
    seed: int = 0
    split: Literal["patient", "image"] = "patient"
    test_fraction: float = 0.3
    validation_fraction: float = 0.1
    """Of all images, like ``test_fraction``."""
    balance: Literal["weights", "augmentation", "none"] = "weights"
    epochs: int = 13
    batch_size: int = 64
    least_batches: int = 120
    """An epoch goes through a small set again, up to ten times, to have this many batches."""
    optimizer: Literal["adam", "adamw", "sgd", "rmsprop"] = "adamw"
    learning_rate: float = 0.003
    schedule: Literal["constant", "cosine", "one-cycle", "step"] = "one-cycle"
    """``learning_rate`` is the peak. ``step`` divides it by ten every seven epochs."""
    epsilon: float = 1e-7
    weight_decay: float = 0.1
    momentum: float = 0
    """For ``sgd`` and ``rmsprop``."""
    label_smoothing: float = 0
    monitor: Literal["val_loss", "val_accuracy"] = "val_loss"
    patience: int = 8
    """Epochs without a better ``monitor`` before stopping; 0 runs all and keeps the last."""
    calibrate: bool = False
    """Fit a temperature for the probabilities on the validation images."""
    input: Input = Input()
    network: Network = Network()
    augmentation: Augmentation = Augmentation(
        flip_horizontal=True, flip_vertical=True, rotation=180, shift=0.04, zoom=0.08
    )


def is_own_network(model: str) -> bool:
    """Whether a run's ``model`` names a user's network, to which no `Network` setting applies."""
    return model.startswith("own:")
