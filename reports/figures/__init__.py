"""The report's figures. Most are narrow enough to read on a phone, and the page sets them side by side."""
