"""Inputs of any size: overlapping tiles, solved here or on a cluster within a memory budget, and blended."""
