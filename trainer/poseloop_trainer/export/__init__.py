"""A bundle in other forms: a C library, an ONNX graph or a MuJoCo model."""
