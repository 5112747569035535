"""From a config to its results. `evolve` starts or resumes a search, and `saved` reads one back."""
