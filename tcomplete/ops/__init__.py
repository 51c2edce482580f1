"""Tensor algebra, written once. Each function takes its array namespace from its input."""
