"""Training the fleet's models."""

from collections.abc import Iterator

import msgspec
from threadpoolctl import threadpool_limits

from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.trips import TripTotals, trip_totals
from trainer.roads.pool import RoadsReport
from trainer.services import workers
from trainer.services.progress import OnProgress, Progress, unwatched
from trainer.services.workers import InOrder
from trainer.training.fleet import save, work_for
from trainer.training.grading import catch_up
from trainer.training.grid_model import GridReport, train_grid
from trainer.training.limits import renew_limits
from trainer.training.road_memory import train_roads
from trainer.training.style_model import StyleReport, train_style
from trainer.training.vehicle import Done, Report, has_news, train_vehicle

# With less driving than this to look at, starting processes costs more than they save.
PARALLEL_FROM_S = 4 * 3600


class FleetReport(msgspec.Struct):
    vehicles: list[Report]
    style: StyleReport
    grid: GridReport
    roads: RoadsReport

    @property
    def improved(self) -> list[str]:
        """The IDs of the trained vehicles that have new models to publish."""
        return [report.id for report in self.vehicles if report.changed or self.style.replaced]


def train(
    catalogue: Catalogue,
    *,
    vehicle_id: str | None = None,
    study: bool = False,
    cluster: str | None = None,
    on_progress: OnProgress = unwatched,
) -> FleetReport:
    """Trains one vehicle or all, and all that is shared. Each progress has the vehicle's `Report` as its `latest`."""
    with catalogue.transaction(write=False):
        only = None if vehicle_id is None else catalogue.vehicle(vehicle_id)
        everyone = catalogue.vehicles_to_train()
    vehicles, reports = [only] if only else everyone, {}
    renew_limits(catalogue, map_changed=False)
    # A library's own threads gain nothing on tables of this size, and would take the workers' cores.
    with workers.sharing(cluster, catalogue.home) as in_order, threadpool_limits(1):
        # First, as the jobs grade with it.
        style = train_style(catalogue)
        for done in _trained(catalogue, vehicles, study, in_order):
            reports[done.row.key] = done.report
            on_progress(Progress(len(reports), len(vehicles), "vehicle", done.report))
        roads = train_roads(catalogue, in_order)
    if only and style.replaced:
        for row in everyone:
            catch_up(catalogue, row)
    return FleetReport([reports[row.key] for row in vehicles], style, train_grid(catalogue, only), roads)


def _trained(catalogue: Catalogue, vehicles: list[VehicleRow], study: bool, in_order: InOrder) -> Iterator[Done]:
    with catalogue.transaction(write=False):
        totals = trip_totals(catalogue)
    busy = []
    for row in vehicles:
        if has_news(work := work_for(catalogue, row, study)):
            busy.append((totals.get(row.key, TripTotals()).seconds, row))
        else:
            yield train_vehicle(work)
    # The longest jobs come first, so that no worker is left alone with one at the end.
    busy.sort(key=lambda one: -one[0])
    many = len(busy) > 1 and sum(seconds for seconds, _ in busy) >= PARALLEL_FROM_S
    for done in in_order(train_vehicle, (work_for(catalogue, row, study) for _, row in busy), many):
        save(catalogue, done)
        yield done
