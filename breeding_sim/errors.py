"""The one error that users are meant to see, and what its messages share."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)  # a full disk, which is the machine's fault


class InputError(ValueError):
    """A file, option or setting that the user can mend. The command line prints it without a traceback."""


def did_you_mean(name: str, known: Iterable[str], *, cutoff: float = 0.6) -> str:
    """A question that offers the known name most like this one. Empty if none is as alike as `cutoff`."""
    close = get_close_matches(name, known, n=1, cutoff=cutoff)
    return f"Did you mean {close[0]}?" if close else ""
