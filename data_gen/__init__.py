"""Grids, boundary families, problems and their solvers, the dataset format and importers."""
