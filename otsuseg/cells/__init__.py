"""One cell's pixels: isolating, screening, window, stain and texture."""
