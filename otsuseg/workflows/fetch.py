"""``fetch``: download a public data set."""

from pathlib import Path

from otsuseg.datasets import nih
from otsuseg.errors import UsageError
from otsuseg.images import find_images
from otsuseg.progress import log


class _DownloadProgress:
    """The part of a progress bar that pooch calls."""

    total = 0
    _received = 0

    def update(self, size: int) -> None:
        self._received += size
        if size < self.total and self._received % (20 * 2**20) < size:
            log.info("Downloading: %d of %d MB", self._received // 2**20, self.total // 2**20)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        log.info("Checking and unpacking.")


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
        nih.download_nih(folder.resolve(), url=url, sha256=sha256, progress=_DownloadProgress())
    return {path.name: sum(1 for _ in find_images(path)) for path in classes}
