"""The steps of `poseloop train`. poseloop_trainer.pipeline runs them in order."""
