"""Saved models on ONNX Runtime, with no need for Keras."""

from otsuseg.inference.classifier import Classifier, load_classifier, model_folder
from otsuseg.inference.field_model import BUILT_IN

__all__ = ["BUILT_IN", "Classifier", "load_classifier", "model_folder"]
