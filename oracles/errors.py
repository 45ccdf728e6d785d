"""Every error that assortopt raises on purpose."""

from collections.abc import Sequence


class AssortoptError(Exception):
    """The root of all assortopt errors."""


class InputError(AssortoptError, ValueError):
    """An argument or a file is wrong. The message names the cause and the place."""


class InfeasibleError(AssortoptError):
    """A set breaks the limits of its problem, or no set can meet them. Then `rules` lists those that conflict."""

    rules: Sequence[object] = ()


class UnsupportedError(AssortoptError):
    """This oracle cannot solve this problem. The message names one that can."""


class SolverError(AssortoptError):
    """A solver or an oracle failed, or returned an answer that does not hold."""


class OutOfTimeError(SolverError):
    """The time limit passed before any set that meets the rules was found."""
