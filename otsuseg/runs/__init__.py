"""The saved-model format, and the one function that prepares an image for a model."""
