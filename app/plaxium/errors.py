"""The one exception whose message is written for the person who caused it."""


class Refused(Exception):
    """The request cannot be met and nothing was changed. Pages and commands show the message as it is."""
