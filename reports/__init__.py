"""Builds tables, figures and a page from the results in MLflow."""
