"""The ways in which a run does not pass."""


class EvalgateError(Exception):
    """Evalgate could not say whether the application passes."""


class InputError(EvalgateError):
    """The suite, its dataset or an option was refused, and nothing was called."""


class Undecided(EvalgateError):
    """Errors or an unfinished run keep the gate from deciding."""


class GateFailed(AssertionError):
    """The gate decided against the application."""
