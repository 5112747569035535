"""GP-trees."""
