"""Recipes, augmentation, fitting and export. Keras is imported only where it is used."""
