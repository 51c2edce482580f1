"""Factorised models: the CP, Tucker, train and ring formats, their solvers, and the choice of their ranks."""
