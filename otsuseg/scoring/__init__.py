"""Dice and IoU, classification metrics, intervals and significance tests."""
