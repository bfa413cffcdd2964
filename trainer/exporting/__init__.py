"""Fitted models as checked ONNX, and a bundle's files from them."""
