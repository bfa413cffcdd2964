"""systemd runs this after the coach has ended, to note why."""

import os
from pathlib import Path

from edge.sensors.clock import boot_id
from edge.store.vitals import note_stop

if __name__ == "__main__":
    given = os.environ
    note_stop(Path(given["SOFTPEDAL_DATA"]), boot_id(), given["SERVICE_RESULT"], given.get("EXIT_STATUS", ""))
