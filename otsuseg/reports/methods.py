"""A run's methods paragraph, made only of its own settings and counts."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from otsuseg.runs.info import RunInfo
from otsuseg.runs.recipe import Network, Recipe

_SEGMENTATIONS = {
    "stain": "segmented by Otsu's threshold on stain contrast",
    "stain-1": "segmented by Otsu's threshold on stain contrast (mask revision 1)",
    "global": "segmented by Otsu's threshold on grey levels",
}
_NORMALIZATIONS = {
    "stain": "mapped to a reference stain",
    "cell": "cut to the cell and divided by its own colour",
}
_OPTIMIZERS = {"adam": "Adam", "adamw": "AdamW", "sgd": "SGD", "rmsprop": "RMSprop"}
_BALANCES = {"weights": "by weights", "augmentation": "by drawing rarer ones more often"}
_MONITORS = {"val_loss": "validation loss", "val_accuracy": "validation accuracy"}
_UNITS = {"rotation": "°", "shear": "°", "hue": "°", "blur": " px", "noise": " grey levels"}
_LIBRARIES = {"otsuseg": "otsuseg", "keras": "Keras", "tensorflow": "TensorFlow", "jax": "JAX"}


def methods_paragraph(info: RunInfo, metrics: Mapping[str, Any]) -> str:
    recipe, is_svm = info.recipe, info.recipe.network.model == "svm"
    libraries = ["otsuseg"] if is_svm else [name for name in _LIBRARIES if name in info.versions]
    software = _listed(f"{_LIBRARIES[name]} {info.versions[name]}" for name in libraries)
    unit = "patients" if metrics["patients"] else "images"
    sentences = [
        *_data(metrics),
        _preparation(recipe),
        *([_svm(recipe)] if is_svm else [_network(info), *_training(recipe, metrics)]),
        *_search(metrics),
        f"The 95% intervals are of the Clopper-Pearson type, with the variance from a jackknife "
        f"over {unit}.",
        f"The work used {software} ({info.device}), with the random seed {recipe.seed}.",
    ]
    return " ".join(sentences)


def _data(metrics: Mapping[str, Any]) -> list[str]:
    sides = {"train": "training", "validation": "validation", "test": "testing"}
    shares = _listed(f"{_census(each)} for {sides[n]}" for n, each in metrics["subsets"].items())
    images = f"{'Drawn images' if metrics['drawn'] else 'Images'} of {len(metrics['classes'])}"
    start = f"{images} classes ({', '.join(metrics['classes'])}) were split by {metrics['split']}"
    if "folds" not in metrics:
        return [f"{start}: {shares}."]
    return [
        f"{start} into {len(metrics['folds']['accuracy']['values'])} cross-validation folds, and "
        f"the metrics pool the out-of-fold predictions for {_census(metrics)}.",
        f"The saved model was fitted afterwards, with {shares}.",
    ]


def _census(side: Mapping[str, Any]) -> str:
    patients = side["patients"]
    return f"{side['images']:,} images" + f" of {patients:,} patient{'s' * (patients > 1)}" * (
        patients > 0
    )


def _preparation(recipe: Recipe) -> str:
    shape = recipe.input
    steps = [
        _SEGMENTATIONS.get(shape.segmentation),
        _NORMALIZATIONS.get(shape.normalization),
        shape.window < 1
        and f"cropped to {shape.window:.0%} of its side around the strongest stain",
        f"resized to {shape.size} \N{MULTIPLICATION SIGN} {shape.size} pixels",
    ]
    return f"Each image was {_listed(steps)}."


def _svm(recipe: Recipe) -> str:
    weights = "" if recipe.balance == "none" else ", class weights"
    return (
        "The classifier was a support vector machine on standardised texture features, with an "
        f"RBF kernel{weights} and Platt scaling."
    )


def _network(info: RunInfo) -> str:
    network = info.recipe.network
    blocks = (
        f"a convolutional network with {network.kernel} \N{MULTIPLICATION SIGN} {network.kernel} "
        f"kernels in blocks of {_listed(map(str, network.filters))} filters"
    )
    if own := network.model.partition(":")[2]:
        body = f"a custom network, {own}"
    else:
        body = {
            "cnn12": blocks,
            "compact": f"a compact network of convolutions with "
            f"{_listed(map(str, network.filters))} filters and global max pooling",
            "hybrid": f"{blocks}, joined with {_backbone(network.backbone, network)}",
        }.get(network.model) or _backbone(network.model, network)
        widths = _listed(map(str, network.head))
        head = [
            widths
            and f"{'dense layers' if network.head[1:] else 'a dense layer'} of {widths} units",
            network.dropout and f"dropout of {network.dropout:g}",
            "a softmax",
        ]
        body += f", followed by {_listed(head)}"
    size = f" ({info.parameters:,} parameters)" if info.parameters else ""
    earlier = f", and drew on the earlier model {_listed(info.ancestors)}" * bool(info.ancestors)
    return f"The classifier was {body}{size}{earlier}."


def _backbone(name: str, network: Network) -> str:
    weights = {"imagenet": "ImageNet weights", "none": "random weights"}
    frozen = {"all": "frozen", "none": "not frozen"}
    return (
        f"{name} ({weights.get(network.weights, f'weights from {network.weights}')}, "
        f"{frozen.get(network.frozen, f'frozen up to {network.frozen}')})"
    )


def _training(recipe: Recipe, metrics: Mapping[str, Any]) -> list[str]:
    options = [
        f"learning rate {recipe.learning_rate:g}",
        f"{recipe.schedule} schedule",
        recipe.weight_decay and f"weight decay {recipe.weight_decay:g}",
        recipe.optimizer in ("sgd", "rmsprop") and f"momentum {recipe.momentum:g}",
        recipe.label_smoothing and f"label smoothing {recipe.label_smoothing:g}",
    ]
    stop = f"for {recipe.epochs} epochs"
    if recipe.patience:
        stop = (
            f"for up to {recipe.epochs} epochs, stopping after {recipe.patience} without a better "
            f"{_MONITORS[recipe.monitor]}; the weights of epoch {metrics['best_epoch']} were kept"
        )
    views = recipe.network.cached_views * (recipe.network.model not in ("cnn12", "compact"))
    changes = _listed(_change(name, v) for name, v in asdict(recipe.augmentation).items() if v)
    sentences = [
        f"It was trained with {_OPTIMIZERS[recipe.optimizer]} ({_listed(options)}) "
        f"in batches of {recipe.batch_size} {stop}.",
        recipe.least_batches
        and "An epoch passed over a small training set up to ten times, to come near "
        f"{recipe.least_batches} batches.",
        recipe.balance != "none" and f"Classes were balanced {_BALANCES[recipe.balance]}.",
        changes
        and f"Training images were augmented{f', in {views} fixed views,' * (views > 0)} "
        f"with {changes}.",
        recipe.calibrate and "Probabilities were temperature-scaled on the validation images.",
    ]
    return [sentence for sentence in sentences if sentence]


def _change(name: str, limit: float) -> str:
    words = name.replace("_", " ")
    if name.startswith("flip"):
        return f"{words.split()[1]} flips"
    if name == "jpeg":
        return f"JPEG compression (quality from {limit})"
    if name in _UNITS or name == "sharpen":
        return f"{words} (up to {limit:g}{_UNITS.get(name, '')})"
    return f"{words} ({'chance' if name == 'channel_shuffle' else 'up to'} {100 * limit:g}%)"


def _search(metrics: Mapping[str, Any]) -> list[str]:
    if not (search := metrics.get("search")):
        return []
    best = search["trials"][0]
    return [
        f"The settings ({', '.join(search['settings'])}) were chosen from {len(search['trials'])} "
        f"combinations by mean accuracy in {best['folds']}-fold cross-validation"
        f"{' with successive halving' * (best['round'] > 1)}, without the test images."
    ]


def _listed(items: Iterable[object]) -> str:
    """Without those that are empty or false."""
    *rest, last = [str(item) for item in items if item] or [""]
    return f"{', '.join(rest)} and {last}" if rest else last
