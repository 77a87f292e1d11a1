"""Patient-wise evaluation and its statistics."""
