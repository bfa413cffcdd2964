"""The tables of imported records: fills, repairs, facts and their sheets."""

from edge.store.sqlite import Database


def create(db: Database) -> None:
    """Creates them as version 4 had them."""
    fill = {"vehicle": int, "time": int, "place": int, "litres": float, "cost": float, "odometer_km": float}
    db.table("fills").create(fill | {"partial": int, "missed": int}, pk=("vehicle", "time", "place"))
    line = {"vehicle": int, "time": int, "cost": float, "description": str, "odometer_km": float, "downtime_h": float}
    db.table("repairs").create(line | {"system": str, "invoice": str})
    db.table("repairs").create_index(["vehicle", "time"])
    db.table("repairs").create_index(["time", "cost"])
    db.table("facts").create({"vehicle": int, "name": str, "number": float, "text": str}, pk=("vehicle", "name"))
    db.table("imports").create({"key": int, "time": int, "added": int, "replaced": int, "undone": int}, pk="key")
    # Each imported file, and by vehicle the rows that it holds and those that it withdrew.
    db.table("sheets").create({"key": int, "import": int, "kind": str, "name": str, "currency": str}, pk="key")
    sheet_rows = {"sheet": int, "vehicle": int, "rows": bytes, "withdrawn": bytes}
    db.table("sheet_rows").create(sheet_rows, pk=("sheet", "vehicle"))
    db.table("corrections").create({"note": str, "system": str}, pk="note")
    # A cache. `basis` names all that the analysis rests on.
    db.table("analyses").create({"scope": str, "basis": str, "analysis": bytes}, pk="scope")


def upgrade(db: Database) -> None:
    """Version 5's changes. It runs before the tables get their foreign keys."""
    # For each of `rows`, the fingerprint of the line that it was read from. NULL for earlier imports.
    db.table("sheet_rows").add_column("lines", bytes)
