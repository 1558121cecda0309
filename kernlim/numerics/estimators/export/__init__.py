"""Fitted sparse machines as ONNX graphs."""
