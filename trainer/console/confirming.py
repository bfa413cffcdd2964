"""Buttons that change something: first a page that says what will change, and then exactly that, once."""

import secrets
import time
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Annotated, NamedTuple

from fastapi import Depends, Request, Response

from trainer.console.view import Open, View
from trainer.services.previews import ChangedMeanwhileError, Consent, fingerprint

KEPT_ANSWER_S = 600
_OWN_FIELDS = ("shown", "ticket")


class Question(NamedTuple):
    title: str
    lines: Sequence[str]
    button: str
    back: str
    result: object
    """What the service's dry run gave."""


class Answers:
    """The answers to recent confirmations. A double click or a reload gets the first answer again."""

    def __init__(self) -> None:
        self._given: dict[object, tuple[float, Response]] = {}
        self._lock = Lock()

    def once(self, key: object, act: Callable[[], Response]) -> Response:
        with self._lock:
            now = time.monotonic()
            self._given = {old: one for old, one in self._given.items() if now - one[0] < KEPT_ANSWER_S}
            if key not in self._given:
                self._given[key] = now, act()
            return self._given[key][1]


def consent_fields(result: object) -> dict[str, str]:
    """The hidden fields of a form that confirms this result. The ticket tells one showing of it from another."""
    return {"shown": fingerprint(result), "ticket": secrets.token_hex(8)}


class Confirmation:
    """A form that is posted twice: once for its preview, and once more, with the preview's fingerprint, to act."""

    def __init__(self, view: View, request: Request, fields: dict[str, str]) -> None:
        self._view, self._answers, self._fields = view, request.app.state.answers, fields
        self._address = f"{request.url.path}?{request.url.query}".rstrip("?")

    def carry(self, name: str, value: str) -> None:
        """Adds a field to the second post, such as what was read from a file in the first."""
        self._fields[name] = value

    def ask_then(self, question: Callable[[], Question], act: Callable[[Consent], Response]) -> Response:
        return self.show_then(lambda outdated: self._page(question(), outdated), act)

    def show_then(self, preview: Callable[[bool], Response], act: Callable[[Consent], Response]) -> Response:
        """For a preview with a page of its own. That is told whether it replaces one that is out of date."""
        if "shown" not in self._fields:
            return preview(False)
        key, consent = (self._address, *sorted(self._fields.items())), Consent(shown=self._fields["shown"])
        try:
            answer: Response = self._answers.once(key, lambda: act(consent))
        except ChangedMeanwhileError:
            answer = preview(True)
            answer.status_code = 409
        return answer

    def _page(self, question: Question, outdated: bool) -> Response:
        fields = {name: value for name, value in self._fields.items() if name not in _OWN_FIELDS}
        fields |= consent_fields(question.result)
        return self._view.page("confirm", question=question, action=self._address, fields=fields, outdated=outdated)


async def _confirmation(view: Open, request: Request) -> Confirmation:
    form = await request.form()
    return Confirmation(view, request, {name: value for name, value in form.items() if isinstance(value, str)})


Confirm = Annotated[Confirmation, Depends(_confirmation)]
