"""Failures that a user can act on. Each message says what is wrong and what to do."""


class SoftpedalError(Exception):
    """Printed without a traceback."""

    exit_code = 1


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

    def __init__(self, message: str, for_good: bool = False) -> None:
        super().__init__(message)
        self.for_good = for_good
        """The file is gone or rotten, and not merely out of reach."""


class SyncError(SoftpedalError):
    """Unit and trainer cannot work together."""


class OutOfReachError(SyncError):
    """No contact with the trainer, which is usual on the road."""

    # EX_TEMPFAIL, so that a timer can tell it from a fault.
    exit_code = 75


class RefusedError(SyncError):
    """The trainer will not take this one message."""
