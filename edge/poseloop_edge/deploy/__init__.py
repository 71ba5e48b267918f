"""Installing a bundle in a folder, and having a running runtime take it."""
