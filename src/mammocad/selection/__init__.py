"""Feature selection and rank aggregation."""
