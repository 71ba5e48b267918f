"""From a bundle's bytes to the model that the kernel reads. Plain Python, for the host and the board alike."""
