"""Labelled folders, patients, splits, the NIH download and drawn samples."""
