"""The report's tables: what they hold, and how each file format writes them."""
