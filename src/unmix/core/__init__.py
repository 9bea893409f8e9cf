"""What every family shares: rows, the iteration driver, diagnosis, input checks and jit."""
