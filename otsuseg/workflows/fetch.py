"""``fetch``: download a public data set."""

from pathlib import Path

from otsuseg.datasets import nih
from otsuseg.errors import UsageError
from otsuseg.images import find_images
from otsuseg.progress import log


def fetch(
    name: str, *, out: str | Path = "nih-cells", url: str = nih.URL, sha256: str = nih.SHA256
) -> dict[str, int]:
    """Download into class folders under ``out``, unless they are there, and count each class."""
    if name != "nih":
        raise UsageError(f"there is no data set {name!r}; the only one is nih")
    folder = Path(out)
    classes = [folder / "Parasitized", folder / "Uninfected"]
    if not all(path.is_dir() for path in classes):
        if folder.is_file() or any(folder.glob("*")):
            raise UsageError(f"{folder} is not empty; choose another --out")
        log.info("Downloading %s", url)
        nih.download_nih(folder.resolve(), url=url, sha256=sha256)
    return {path.name: sum(1 for _ in find_images(path)) for path in classes}
