"""Reruns of the two source papers' experiments, with the baselines that they compare against."""
