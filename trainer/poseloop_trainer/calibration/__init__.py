"""Fits a rig's geometry to measurements. See docs/calibration.md."""
