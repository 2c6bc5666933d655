"""Turns Google's TFLite networks into our ONNX models and Myriad X blobs."""
