"""Carries a plan out: runs the jobs that are not done yet, keeps MLflow up to date, and tells the user."""
