"""How a long fit reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # told how much is done, and of how much


def no_progress(done: int, total: int) -> None:
    """Libraries stay quiet unless they are given a `Progress`."""


class Tally:
    """Counts costly steps, such as factorisations, of work whose length is only roughly known."""

    def __init__(self) -> None:
        self.progress: Progress = no_progress
        self._done = self._expected = 0

    def expect(self, steps: int) -> None:
        """About so many more."""
        self._expected = self._done + steps

    def step(self, count: int = 1) -> None:
        self._done += count
        # Work that outlasts its estimate is not yet complete.
        self.progress(self._done, max(self._expected, self._done + self._done // 10 + 1))
