"""The settings of the fleet's units, and of one vehicle's."""

from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData, UploadFile

from edge.core.errors import ConfigError
from edge.sensors.profile import MAX_BYTES, essence_of
from trainer.console.confirming import Confirm, Question
from trainer.console.paging import Page, paged
from trainer.console.settings_form import SettingsForm
from trainer.console.view import Open, View
from trainer.hub.settings_orders import PROFILE
from trainer.services import configuring
from trainer.services.previews import DRY_RUN, Consent
from trainer.wording import configuring as wording

router = APIRouter()
PAGE = "/data/settings"


async def _form(request: Request) -> FormData:
    return await request.form()


Posted = Annotated[FormData, Depends(_form)]


@router.get(PAGE, response_model=None)
def of_fleet(view: Open, vehicle: str = "", page: Page = 1) -> Response:
    if vehicle.strip():
        with view.reading():
            return RedirectResponse(f"{PAGE}/{view.catalogue.vehicle(vehicle.strip()).key}", 303)
    return _page(view, None, PAGE, page)


@router.get(PAGE + "/{key}")
def of_vehicle(view: Open, key: int) -> HTMLResponse:
    return _page(view, view.vehicle(key).id, f"{PAGE}/{key}", 1)


def _page(view: View, vehicle_id: str | None, path: str, page: int) -> HTMLResponse:
    found = configuring.overview(view.catalogue, vehicle_id=vehicle_id)
    form = SettingsForm(view.words.units)
    own = {name: form.as_typed(name, value) for name, value in found.own.items()}
    # Those with something to read come first.
    listed = sorted(
        found.units, key=lambda one: (not wording.notes_on(one.state), one.vehicle_id not in found.with_own)
    )
    return view.page("settings", found=found, path=path, own=own, form=form, s=wording, **paged(listed, page, ""))


@router.post(PAGE)
def change_fleet(view: Open, confirm: Confirm, posted: Posted) -> Response:
    return _change(view, confirm, posted, None, PAGE)


@router.post(PAGE + "/{key}")
def change_vehicle(view: Open, confirm: Confirm, posted: Posted, key: int) -> Response:
    return _change(view, confirm, posted, view.vehicle(key).id, f"{PAGE}/{key}")


def _change(view: View, confirm: Confirm, posted: FormData, vehicle_id: str | None, back: str) -> Response:
    fields = {name: value for name, value in posted.items() if isinstance(value, str)}
    if isinstance(file := posted.get("file"), UploadFile) and file.filename:
        for name, value in {PROFILE: PureWindowsPath(file.filename).name, "profile": _profile_in(file)}.items():
            fields[name] = value
            confirm.carry(name, value)
    form = SettingsForm(view.words.units)
    wish = form.wish_in(fields, configuring.overview(view.catalogue, vehicle_id=vehicle_id).own)
    if fields.get("profile"):
        wish = wish._replace(settings=wish.settings | {PROFILE: fields.get(PROFILE, "")}, profile=fields["profile"])

    def configure(consent: Consent) -> configuring.Configured:
        return configuring.configure(view.catalogue, wish=wish, vehicle_id=vehicle_id, consent=consent)

    def question() -> Question:
        planned = configure(DRY_RUN)
        button = "Change them" if planned.changes else "Send them again"
        return Question("Change these settings?", lines_of(planned), button, back, planned)

    def lines_of(result: configuring.Configured) -> list[str]:
        return wording.lines_of_configured(result, form.label_of, form.in_words)

    return confirm.ask_then(question, lambda consent: view.done("Settings saved", lines_of(configure(consent)), back))


def _profile_in(file: UploadFile) -> str:
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "profile").write_bytes(file.file.read(MAX_BYTES + 1))
        try:
            return essence_of(path)
        except ConfigError as error:
            raise ConfigError(error.message.replace(str(path), file.filename or "")) from error
