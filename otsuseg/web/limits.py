"""How much the web app accepts."""

from dataclasses import dataclass, replace

MEGABYTE = 2**20


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 64 * MEGABYTE
    photos_per_sample: int = 100
    samples_per_visitor: int = 50
    bytes_per_visitor: int = 4096 * MEGABYTE
    samples: int = 2000
    """Of all visitors together, as is `bytes`."""
    bytes: int = 16384 * MEGABYTE
    corrections_per_photo: int = 12_000
    waiting: int = 12
    """Requests in line for fields, and as many again for single cells."""

    @property
    def too_large(self) -> str:
        return f"the upload is over the limit of {self.upload_bytes / MEGABYTE:g} MB"

    @property
    def for_owner(self) -> Limits:
        """The disk is their own."""
        return replace(self, photos_per_sample=1000, samples_per_visitor=100_000)
