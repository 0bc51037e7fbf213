"""Decode a folder on every core and do nothing else: decode_only.py FOLDER"""

import sys
from multiprocessing import Pool
from pathlib import Path

import imagecodecs


def decode(path):
    imagecodecs.spng_decode(path.read_bytes())


if __name__ == "__main__":
    with Pool() as pool:
        pool.map(decode, list(Path(sys.argv[1]).rglob("*.png")), chunksize=96)
