"""The console's figures as one file that needs no server and no network."""

import time

from markupsafe import Markup

from trainer.archive import rollups
from trainer.archive.catalogue import Catalogue
from trainer.console.app import STATIC, plotly_script
from trainer.console.pages import fleet, grid
from trainer.console.view import View
from trainer.grid.results import Analysis, NoRecordsError
from trainer.services.grading import grade_waiting
from trainer.services.periods import period_of
from trainer.services.savings import savings
from trainer.training.analysis import analysis_of
from trainer.wording import savings as savings_words


def report(catalogue: Catalogue, period: str = "") -> str:
    grade_waiting(catalogue)
    view = View(catalogue)
    view.period = period_of(catalogue, period)
    try:
        analysis: Analysis | str = analysis_of(catalogue)
    except NoRecordsError as error:
        analysis = str(error)
    values = fleet.values(view, analysis) | grid.values(view, analysis, "all") | grid.patterns(analysis)
    values["rows"] = fleet.with_grades(view, fleet.with_totals(view, values["rows"]))
    with view.reading():
        driven = rollups.by_driver(catalogue, view.period)
        drivers = {
            name: (own, rollups.grades_of(catalogue, rollups.Scope(driver=name))) for name, own in driven.items()
        }
    values |= {"saved": savings(catalogue), "savings_words": savings_words}
    own = {"style": STATIC / "console.css", "plotly": plotly_script(), "script": STATIC / "console.js"}
    inline = {name: Markup(path.read_text(encoding="utf-8")) for name, path in own.items()}
    return view.render("report", **values, drivers=drivers, inline=inline, now=time.time())
