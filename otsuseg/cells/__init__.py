"""One cell's pixels: isolating, window, stain and texture."""
