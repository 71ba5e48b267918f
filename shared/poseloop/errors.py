"""The exceptions that poseloop raises on purpose. The CLI prints their message and no traceback."""


class PoseloopError(Exception):
    """A refusal. Its message names the file, the field and the remedy."""


class InputError(PoseloopError, ValueError):
    """A file or an argument that cannot be used as given."""
