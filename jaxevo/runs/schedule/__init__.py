"""Taking runs through their stages to a result, on every core."""
