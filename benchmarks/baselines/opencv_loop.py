"""Segment a folder with plain OpenCV: read, grey, Otsu, Canny, contours, mask, write PNG.

python opencv_loop.py IN OUT [--pool]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2


def segment(source: Path, target: Path) -> None:
    image = cv2.imread(str(source))
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    _, mask = cv2.threshold(gray, 0, 255, cv2.THRESH_BINARY + cv2.THRESH_OTSU)
    edges = cv2.Canny(mask, 100, 200)
    cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.imwrite(str(target), cv2.bitwise_and(image, image, mask=mask))


def main() -> None:
    root, out = map(Path, sys.argv[1:3])
    sources = sorted(root.rglob("*.png"))
    targets = [out / path.relative_to(root) for path in sources]
    for folder in {path.parent for path in targets}:
        folder.mkdir(parents=True, exist_ok=True)
    if "--pool" in sys.argv:
        with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
            list(pool.map(segment, sources, targets, chunksize=64))
    else:
        for source, target in zip(sources, targets, strict=True):
            segment(source, target)


if __name__ == "__main__":
    main()
