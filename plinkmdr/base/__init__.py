"""What every stage shares: errors, safe files, records of people and variants, seeded draws and numba."""
