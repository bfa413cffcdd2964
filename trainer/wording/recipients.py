"""Recipients, and how sending to them went, as text."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from edge.core.measures import counted, local_time
from edge.terminal.output import table_lines
from trainer.archive.recipients import Recipient
from trainer.services.recipients import NO_ADDRESS

if TYPE_CHECKING:
    from trainer.services.messages import Attempt

GETS = {None: "urgent alerts and the weekly report", "alerts": "urgent alerts", "report": "the weekly report"}
_WHAT = {"alerts": "the urgent alerts", "report": "the weekly report", "test": "a test message"}


def trouble_in_words(recipient: Recipient, zone: tzinfo | None) -> str:
    """Empty if the last message went well."""
    name, problem = recipient.name, recipient.problem
    adding = f'`softpedal-trainer messages add "{name}"`'
    if not problem:
        return ""
    if problem == NO_ADDRESS:
        return f"Nothing can be sent to {name}: {problem}. Give it again with {adding}."
    if not recipient.retry_at:
        return f"The last message to {name} reached only some: {problem}. Correct the address with {adding}."
    return (
        f"Sending to {name} has failed {counted(recipient.failures, 'time')}: {problem}. What is due is tried again"
        f" from {local_time(recipient.retry_at, zone)[:16]}. If the address is wrong, give it again with {adding}."
    )


def lines_of_troubles(recipients: Sequence[Recipient], zone: tzinfo | None) -> list[str]:
    return [trouble_in_words(one, zone) for one in recipients if one.problem]


def lines_of_recipients(recipients: list[Recipient], zone: tzinfo | None) -> list[str]:
    if not recipients:
        return ["Nobody gets messages. To add a recipient, run `softpedal-trainer messages add NAME`."]
    rows = [["name", "by", "gets", "last sent"]]
    for one in recipients:
        rows.append(
            [one.name, one.service, GETS[one.only], local_time(one.last_sent, zone) if one.last_sent else "never"]
        )
    return table_lines(rows, "<<<<") + lines_of_troubles(recipients, zone)


def attempt_in_words(attempt: "Attempt") -> str:
    name, what, sent = attempt.recipient, _WHAT[attempt.what], attempt.sent
    if sent is None:
        return f"{name}: held back {what}, as the last try failed. To try at once, give --now."
    if not sent.arrived:
        return f"{name}: could not send {what}: {sent.problem}."
    return f"{name}: sent {what}{f', but {sent.problem}' if sent.problem else ''}."
