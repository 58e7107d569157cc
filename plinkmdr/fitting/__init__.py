"""Regressions, weights and tests on plain arrays, from which outcomes and designs are built."""
