"""Telling noise from signal in a clip (frames, rows, columns, channels) of float32 with a range of about 1."""
