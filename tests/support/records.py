"""Reading small files of records."""

from edge.core.settings import LogSettings
from trainer.records.model import Options
from trainer.records.reading import read_records

HEADER = "vehicle,date,cost,description\n"


def read(text, kind="repairs", **options):
    data = text if isinstance(text, bytes) else text.encode()
    return read_records("file.csv", data, kind, Options(**{"dates": LogSettings("UTC")} | options))
