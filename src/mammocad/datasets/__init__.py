"""What rows mean: films, manifests, published layouts and the columns of a table."""
