"""The NIH cell set (Rajaraman et al. 2018), courtesy of the U.S. National Library of Medicine."""

import shutil
import zipfile
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError

URL = "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip"
SHA256 = "0a949556b2414159b5100192609805376654c4266d8d187be9b1922fad43c668"


def download_nih(
    folder: Path, *, url: str = URL, sha256: str = SHA256, progress: Any = False
) -> None:
    """Make ``folder`` with the two class folders. It appears only when it is complete."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    scratch = folder.with_name(f".{folder.name}.download")
    try:
        archive = pooch.retrieve(
            url, f"sha256:{sha256}", "cell_images.zip", scratch, progressbar=progress
        )
    except ValueError as error:
        raise OtsusegError(f"{url} is not the expected file: {error}") from error
    except OSError as error:
        raise OtsusegError(
            f"cannot download {url}: {error}\nRun the command again, or save that file as "
            f"{scratch / 'cell_images.zip'} with a browser first."
        ) from error
    with zipfile.ZipFile(archive) as members:
        members.extractall(scratch, [name for name in members.namelist() if name.endswith(".png")])
    if folder.exists():
        folder.rmdir()  # Windows does not rename onto a folder, even an empty one.
    (scratch / "cell_images").replace(folder)
    shutil.rmtree(scratch)
