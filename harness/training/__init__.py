"""One training loop, for one device or one DDP rank."""
