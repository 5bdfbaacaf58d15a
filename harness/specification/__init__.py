"""Sweep files: finding them, reading them and checking what they say."""
