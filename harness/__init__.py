"""Training and using boundary-to-domain operators."""
