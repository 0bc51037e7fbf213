"""The NIH cell set (Rajaraman et al. 2018), courtesy of the U.S. National Library of Medicine."""

import shutil
import zipfile
from pathlib import Path

from otsuseg.datasets.download import download
from otsuseg.errors import OtsusegError
from otsuseg.progress import log

URL = "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip"
SHA256 = "0a949556b2414159b5100192609805376654c4266d8d187be9b1922fad43c668"


def download_nih(folder: Path, *, url: str = URL, sha256: str = SHA256) -> None:
    """Make ``folder`` with the two class folders. It appears only when it is complete."""
    scratch = folder.with_name(f".{folder.name}.download")
    archive = scratch / "cell_images.zip"
    try:
        download(url, archive, sha256=sha256)
    except OSError as error:
        raise OtsusegError(
            f"cannot download {url}: {error}\nRun the command again to go on from where it "
            f"stopped, or save that file as {archive} with a browser first."
        ) from error
    log.info("Unpacking.")
    with zipfile.ZipFile(archive) as members:
        members.extractall(scratch, [name for name in members.namelist() if name.endswith(".png")])
    if folder.exists():
        folder.rmdir()  # Windows does not rename onto a folder, even an empty one.
    (scratch / "cell_images").replace(folder)
    shutil.rmtree(scratch)
