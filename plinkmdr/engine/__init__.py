"""The exhaustive search. Kernels screen the models, and one exact scorer decides among those that may win."""
