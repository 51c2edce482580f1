"""Nesterov's momentum for an iteration that is a projected gradient step."""

from tcomplete.ops.backend import Array, norm


class Momentum:
    """Says where to take the next step from. It starts afresh whenever a step turns against it."""

    def __init__(self, start: Array) -> None:
        self.ahead = self._last = start
        self._age = 0

    def push(self, new: Array) -> None:
        """Record the result of a step from `ahead`."""
        velocity = new - self._last
        turned = norm(velocity) ** 2 + norm(new - self.ahead) ** 2 < norm(self.ahead - self._last) ** 2
        self._age = 0 if turned else self._age + 1
        velocity *= self._age / (self._age + 3)
        velocity += new
        self.ahead, self._last = velocity, new
