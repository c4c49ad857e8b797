"""The one error that users are meant to see, and the codes of a full disk."""

import errno

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


class InputError(ValueError):
    """A file, option or setting that the user can mend. The command line prints it without a traceback."""
