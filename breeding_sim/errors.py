"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, option or setting that the user can mend. The command line prints it without a traceback."""
