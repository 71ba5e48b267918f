"""A bundle's networks as one ONNX graph. See docs/onnx.md."""

from poseloop_trainer.export.model import Export, export_onnx

__all__ = ["Export", "export_onnx"]
