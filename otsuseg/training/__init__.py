"""Fitting, folds, search and the cluster. Keras is imported only where it is used."""
