"""The one ONNX writer, LiteRT, int8 and pruning."""
