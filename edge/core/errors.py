"""Failures that a user can act on. Each says what is wrong, and its remedies say what to do.

No message names a flag or a command: the command line and the console each put a remedy into their own words.
"""

from typing import Literal, NamedTuple, Self


class Choose(NamedTuple):
    """A remedy: set an option, which is a flag on the command line and a field in the console."""

    option: str
    """Such as `date_order`."""
    values: tuple[str, ...] = ()
    purpose: str = ""
    """What it achieves, to follow the word "To"."""


class Run(NamedTuple):
    """A remedy: do something else, which is a command on the command line and a page in the console."""

    side: Literal["unit", "trainer"]
    action: str
    """Such as `fleet undo 3`."""
    purpose: str = ""


Remedy = Choose | Run
START_TRAINER = Run("trainer", "serve", "start the trainer")


class SoftpedalError(Exception):
    """Shown without a traceback. One can also be returned, as a note on something that went well otherwise."""

    exit_code = 1

    def __init__(self, message: str, *remedies: Remedy) -> None:
        super().__init__(message, *remedies)
        self.message, self.remedies = message, remedies

    def __str__(self) -> str:
        return self.message

    def about(self, subject: object) -> Self:
        """The same failure, with the file or vehicle that it concerns in front."""
        return type(self)(f"{subject}: {self.message}", *self.remedies)


class ConfigError(SoftpedalError):
    """The settings cannot be used."""


class LogError(SoftpedalError):
    """A recorded drive cannot be used."""


class BundleError(SoftpedalError):
    """A model bundle cannot be used."""


class SensorError(SoftpedalError):
    """The adapter or gpsd cannot be reached, or has stopped making sense."""


class NoReplyError(SensorError):
    """The adapter let a deadline pass."""


class StoreError(SoftpedalError):
    """The database cannot be read or written just now."""


class DamagedStoreError(StoreError):
    """The database file is corrupt."""


class ErasedError(SoftpedalError):
    """What was being worked on has been erased meanwhile."""


class UnreadableTripError(StoreError):
    """A stored trip's samples cannot be read."""


class LostTripError(UnreadableTripError):
    """Its file is gone or rotten, and not merely out of reach."""


class SyncError(SoftpedalError):
    """Unit and trainer cannot work together."""


class OutOfReachError(SyncError):
    """No contact with the trainer, which is usual on the road."""

    # EX_TEMPFAIL, so that a service can tell it from a fault.
    exit_code = 75


class RefusedError(SyncError):
    """The trainer will not take this one message."""
