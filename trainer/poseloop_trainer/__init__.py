"""The host side: checks a rig, trains its networks and exports a bundle."""
