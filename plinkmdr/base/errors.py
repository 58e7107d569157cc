"""A user's mistakes. Each prints as one line and ends the command with PLINK 1.9's exit code."""


class PlinkMdrError(Exception):
    """Base of every error that the user can mend. The message names the cause and the cure."""

    exit_code = 1


class CardError(PlinkMdrError):
    """CUDA failed in the middle of a search."""


class OpenError(PlinkMdrError):
    exit_code = 2


class InputError(PlinkMdrError):
    exit_code = 3


class PieceError(InputError):
    """A job array's pieces cannot be merged."""


class UsageError(PlinkMdrError):
    exit_code = 5


class WriteError(PlinkMdrError):
    exit_code = 6


class NoSamplesError(PlinkMdrError):
    exit_code = 11


class NoVariantsError(PlinkMdrError):
    exit_code = 12


class PlinkMdrWarning(UserWarning):
    """How the Python API says what the command prints after "Warning:"."""
