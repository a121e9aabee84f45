"""The error for anything that a user gave us and we cannot take."""


class InputError(Exception):
    """Bad input. The message is complete: `FILE:LINE: cause` wherever a file is involved."""
