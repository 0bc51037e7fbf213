"""Saved models on ONNX Runtime, with no need for Keras."""

from otsuseg.inference.classifier import BUILT_IN, Classifier, load_classifier, model_folder

__all__ = ["BUILT_IN", "Classifier", "load_classifier", "model_folder"]
