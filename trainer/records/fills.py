"""The fills in a table."""

from collections import Counter, defaultdict
from datetime import datetime, time
from itertools import pairwise
from statistics import median

from edge.core.errors import Choose
from edge.tabular.cells import squash
from trainer.records import values
from trainer.records.apps import NOT_FUEL
from trainer.records.columns import Columns, some
from trainer.records.headers import VOLUMES, field_named, words
from trainer.records.model import Fill
from trainer.records.products import Goods, goods_of
from trainer.records.rows import Priced, Times, kilometres, money
from trainer.records.volumes import litres_per_unit

MAX_LITRES = 1500
# Of the file's usual price of a litre. LPG is near the bottom, and a premium fuel on a motorway near the top.
_LIKE_FUEL = (0.4, 1.5)
_LONGEST_PRODUCT_WORDS = 4

Paid = list[tuple[float | None, str | None]]


def fills(columns: Columns, times: Times) -> Priced:
    vehicles, dates = columns.vehicles(), _with_time_of_day(columns, columns.times("date", times))
    products = _products(columns)
    sorted_goods = {product: goods_of(product) for product in set(products)}
    goods = [sorted_goods[product] for product in products]
    volume = next(name for name in VOLUMES if name in columns.fields)
    written, cells = columns.amounts(volume, whole=False), columns.cells(volume)
    amounts = [written[cell][0] if cell in written else None for cell in cells]
    units = [written[cell][1] if cell in written else "" for cell in cells]
    unit_cells = columns.cells("volume_unit")
    units = [own or stated for own, stated in zip(units, unit_cells, strict=True)]
    other_goods = {n for n, one in enumerate(goods) if one == "other" or (one == "gas" and not units[n])}
    # A fee has no amount. The unit of the fuel is settled without these rows.
    other_goods |= {
        n
        for n, one in enumerate(goods)
        if one == "unknown" and any(products[n]) and not amounts[n] and (amounts[n] == 0 or not cells[n])
    }
    columns.skip(other_goods, NOT_FUEL)
    factors = litres_per_unit(columns, volume, units)
    litres = [(amount or 0) * (factor or 0) for amount, factor in zip(amounts, factors, strict=True)]
    paid = _paid(columns, amounts)
    columns.skip((n for n, factor in enumerate(factors) if factor == 0 and goods[n] != "fuel"), NOT_FUEL)
    columns.skip((n for n, amount in enumerate(amounts) if amount == 0 and paid[n][0] == 0), "empty")
    _skip_reversed(columns, vehicles, dates, litres)
    _judge_unknown_goods(columns, products, goods, litres, paid)
    for place, amount in enumerate(litres):
        if not 0 < amount <= MAX_LITRES:
            shown = f"{cells[place]} {unit_cells[place]}".strip()
            columns.faults.setdefault(place, f"{shown[:40]!r} is no amount of fuel")
    partial, missed = _partial(columns), _flags(columns, "missed", values.FLAGS)
    in_gallons = Counter((factor or 0) > 1 for n, factor in enumerate(factors) if n not in columns.skipped)
    odometers = kilometres(columns, "odometer", beside_gallons=in_gallons[True] > in_gallons[False])
    found: Priced = []
    for n in columns.kept():
        fill = Fill(vehicles[n], dates[n] or 0, paid[n][0], litres[n], odometers[n], partial[n], missed[n] or 0, 0)
        found.append((fill, paid[n][1], n))
    steps = Counter(b.time > a.time for (a, _, _), (b, _, _) in pairwise(found) if a.time != b.time)
    # Oldest first, since the order of one day's fills decides which tank each belongs to.
    return found[::-1] if steps[False] > steps[True] else found


def _with_time_of_day(columns: Columns, dates: list[int | None]) -> list[int | None]:
    cells = columns.cells("time")
    clocks = values.clocks(cells)
    columns.leave_out("time", set(cells) - clocks.keys())
    # Some exports fill the column with midnight.
    if set(clocks.values()) <= {time()}:
        return dates
    zone = columns.options.dates.zone()
    return [
        int(datetime.combine(datetime.fromtimestamp(day, zone), clocks[cell], zone).timestamp())
        if day and cell in clocks
        else day
        for day, cell in zip(dates, cells, strict=True)
    ]


def _products(columns: Columns) -> list[tuple[str, ...]]:
    """All that each row says of what was bought. A card has a class, a code and a name for it."""
    found = [columns.cells("product")]
    if "product" in columns.fields and "product" not in {*columns.options.columns, *columns.layout.cells}:
        headers = columns.table.headers
        named = [
            n
            for n, header in enumerate(headers)
            if field_named(header, "fills") == "product" and headers.index(header) == n
        ]
        columns.also_read.update(named)
        found += [[row[n] for row in columns.table.rows] for n in named if n != columns.fields["product"]]
        # A bare "Description" may be a driver's remark, such as "filled up after the car wash".
        if words(columns.header("product")) == ["description"]:
            found[0] = [cell if len(cell.split()) <= _LONGEST_PRODUCT_WORDS else "" for cell in found[0]]
    return list(zip(*found, strict=True))


def _paid(columns: Columns, amounts: list[float | None]) -> Paid:
    if not columns.fields.keys() & {"cost", "unit_price"} and "price" in map(squash, columns.table.headers):
        columns.note(
            "'price' is not read",
            Choose("column", ("cost=price",), "read it as the cost of the whole fill"),
            Choose("column", ("unit_price=price",), "read it as the price of a litre or gallon"),
        )
    totals = money(columns, "cost", required=False)
    if all(cost is not None for cost, _ in totals):
        return totals
    prices = money(columns, "unit_price", required=False)
    return [
        (round(price * amount, 2), currency) if total[0] is None and price is not None and amount else total
        for total, (price, currency), amount in zip(totals, prices, amounts, strict=True)
    ]


def _skip_reversed(columns: Columns, vehicles: list[str], dates: list[int | None], litres: list[float]) -> None:
    """Skips each fill that a fuel card took back by repeating it with a minus, and that repeat."""
    reversals = [n for n, amount in enumerate(litres) if amount < 0 and n not in columns.skipped]
    bought = defaultdict(list)
    for place, amount in enumerate(litres if reversals else ()):
        if amount > 0 and place not in columns.skipped:
            bought[vehicles[place], amount].append(place)
    undone = []
    for place in reversals:
        if same := bought[vehicles[place], -litres[place]]:
            nearest = min((abs((dates[n] or 0) - (dates[place] or 0)), n) for n in same)[1]
            same.remove(nearest)
            undone += [nearest, place]
    columns.skip(undone, "fills and their reversals")


def _judge_unknown_goods(
    columns: Columns, products: list[tuple[str, ...]], goods: list[Goods], litres: list[float], paid: Paid
) -> None:
    """Skips products of unknown name whose price is far from that of the file's fuel, and notes the others."""
    places = [n for n, amount in enumerate(litres) if amount > 0 and n not in columns.skipped]
    unknown = [n for n in places if goods[n] == "unknown" and any(products[n])]
    prices = defaultdict(list)
    for n in places if unknown else ():
        if goods[n] == "fuel" and (cost := paid[n][0]):
            prices[paid[n][1]].append(cost / litres[n])
    usual = {currency: price for currency, found in prices.items() if (price := median(found)) > 0}
    unlike = [
        n
        for n in unknown
        if (cost := paid[n][0])
        and paid[n][1] in usual
        and not _LIKE_FUEL[0] <= cost / litres[n] / usual[paid[n][1]] <= _LIKE_FUEL[1]
    ]

    def names(rows: list[int]) -> str:
        named = dict.fromkeys(next(filter(None, products[n]))[:30] for n in rows)
        return some(repr(name) for name in named if not name.removesuffix(".0").isdecimal())

    columns.skip(unlike, f"{NOT_FUEL}, going by the price of {names(unlike) or 'the product'}")
    if taken := names([n for n in unknown if n not in columns.skipped]):
        columns.note(f"unknown products taken for fuel: {taken}")


def _partial(columns: Columns) -> list[int]:
    partial = _flags(columns, "partial", values.FLAGS | {word: 1 - full for word, full in values.FULL_WORDS.items()})
    full = _flags(columns, "full", values.FLAGS | values.FULL_WORDS)
    # Where full tanks are only ticked, a blank is a partial fill.
    not_full = (0, None) if 1 in full and 0 not in full else (0,)
    return [int(bool(part) or whole in not_full) for part, whole in zip(partial, full, strict=True)]


def _flags(columns: Columns, name: str, known: dict[str, int]) -> list[int | None]:
    unread = (cell for cell in set(columns.cells(name)) if squash(cell) and squash(cell) not in known)
    columns.reject(name, dict.fromkeys(unread, f"{name} must be yes or no"))
    return columns.each(name, lambda cell: known.get(squash(cell)))
