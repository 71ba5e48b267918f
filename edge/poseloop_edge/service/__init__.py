"""The service process: everything that may wait, log or touch a file."""
