"""What the model library raises. Each message names the cause and can be shown to a user as it is."""


class ModelError(ValueError):
    """The input is impossible, or past a stated limit."""


class UnreliableEstimate(ModelError):
    """The input is valid, but no estimate as accurate as was asked for could be reached."""
