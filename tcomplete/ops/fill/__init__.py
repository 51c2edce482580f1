"""Filling the missing samples of a clip (frames, rows, columns, channels) of float32 with a range of about 1."""
