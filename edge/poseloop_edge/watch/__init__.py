"""The live page of `poseloop watch`."""
