"""From pixels to named numbers."""
