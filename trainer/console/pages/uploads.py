"""Logs and records from the browser. Records are shown, with their columns, before anything is stored."""

import secrets
import shutil
import tempfile
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import msgspec
from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException

from edge.core.errors import SoftpedalError
from edge.core.settings import DateOrder, LogSettings
from trainer.console.remedies import in_words
from trainer.console.view import Open
from trainer.records.headers import FIELDS
from trainer.records.model import Distance, Kind, Options, Reading, Volume
from trainer.records.reading import read_records
from trainer.records.storing import store_records

router = APIRouter()
KEPT_PREVIEWS, SHOWN_REJECTS = 4, 30


class Waiting(NamedTuple):
    name: str
    data: bytes
    kind: Kind


class Choices(msgspec.Struct):
    vehicle: str | None = None
    date_order: DateOrder | None = None
    distance: Distance | None = None
    volume: Volume | None = None


def _name(file: UploadFile) -> str:
    return (
        "".join(c if c.isalnum() or c in " ._-" else "_" for c in PureWindowsPath(file.filename or "").name)[
            -100:
        ].strip(". ")
        or "upload"
    )


@router.post("/data/logs")
def logs(
    view: Open, vehicle: Annotated[str, Form()], files: list[UploadFile], date_order: Annotated[str, Form()] = ""
) -> Response:
    folder = Path(tempfile.mkdtemp(prefix="softpedal-"))
    for number, file in enumerate(files):
        # A log may have its date only in its name.
        (folder / str(number)).mkdir()
        with (folder / str(number) / _name(file)).open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
    arguments = ["import", str(folder), f"--vehicle={vehicle}"] + [f"--date-order={date_order}"] * bool(date_order)
    return view.run(
        f"Importing {view.words.counted(len(files), 'log')}",
        arguments,
        "/",
        after=partial(shutil.rmtree, folder, ignore_errors=True),
    )


@router.post("/data/records")
def upload(request: Request, kind: Annotated[Kind, Form()], file: UploadFile) -> Response:
    previews, token = request.app.state.previews, secrets.token_hex(8)
    previews[token] = Waiting(_name(file), file.file.read(), kind)
    for old in list(previews)[:-KEPT_PREVIEWS]:
        previews.pop(old, None)
    return RedirectResponse(f"/data/records/{token}", 303)


def _read(request: Request, token: str) -> Reading:
    """The mapping is in the address, so that what is stored is what was shown."""
    if (waiting := request.app.state.previews.get(token)) is None:
        raise HTTPException(404, "That upload has been stored or has expired. Choose the file again.")
    asked = request.query_params
    try:
        choices = msgspec.convert({name: value for name, value in asked.items() if value}, Choices)
    except msgspec.ValidationError as error:
        raise SoftpedalError(f"{error}.") from error
    columns = {field: asked[f"for_{field}"].strip() for field in FIELDS[waiting.kind] if asked.get(f"for_{field}")}
    options = Options(columns, LogSettings(None, choices.date_order), choices.vehicle, choices.distance, choices.volume)
    return read_records(waiting.name, waiting.data, waiting.kind, options)


Read = Annotated[Reading, Depends(_read)]


@router.get("/data/records/{token}")
def preview(view: Open, request: Request, reading: Read) -> HTMLResponse:
    asked = {"asked": dict(request.query_params), "action": f"{request.url.path}?{request.url.query}"}
    return view.page("preview", reading=reading, fields=FIELDS[reading.kind], shown=SHOWN_REJECTS, **asked)


@router.post("/data/records/{token}")
def store(view: Open, request: Request, token: str, reading: Read) -> HTMLResponse:
    with view.catalogue.transaction():
        (stored,) = store_records(view.catalogue, [reading]).files
    request.app.state.previews.pop(token, None)
    counts = {"New or changed": stored.added, "There already": stored.unchanged, "Replaced": len(stored.replaced)}
    counts["Left out"] = len(reading.rejected)
    lines = [f"{what}: {view.words.counted(count, 'row')}." for what, count in counts.items() if count]
    lines += [f"Note: {in_words(note).rstrip('.')}." for note in reading.notes + stored.notes]
    return view.done(f"{reading.name} is imported", lines, "/data")
