"""The saved-model format, recipes, and the one path from a picture to a model's input."""
