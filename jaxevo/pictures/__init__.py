"""Pictures of programs and of their runs. Only the pictures of runs need matplotlib."""
