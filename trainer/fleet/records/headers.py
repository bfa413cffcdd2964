"""Which field a column's header names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from edge.logs.cells import fold, squash
from trainer.fleet.records.model import Kind
from trainer.fleet.records.values import CURRENCIES

# Where a file has several names of one field, the earliest here wins.
_VEHICLE = """vehicle, vehicle id, plate, registration, number plate, license plate, licence plate, plate number,
    plate no, registration number, registration no, registration plate, vehicle registration, vehicle reg, reg, reg no,
    reg number, rego, vrm, vrn, număr înmatriculare, număr de înmatriculare, nr înmatriculare, nr de înmatriculare,
    nr auto, număr auto, kennzeichen, kfz kennzeichen, amtliches kennzeichen, amtl kennzeichen, immatriculation, immat,
    n° immatriculation, plaque, matrícula, placa, patente, targa, vehicle number, vehicle no, vehicle name,
    fleet number, fleet no, fleet id, unit number, unit no, unit id, asset, asset id, asset number, asset no, equipment,
    equipment id, car name, vehicul, autovehicul, mașina, fahrzeug, fahrzeug nr, kfz, véhicule, vehículo, veicolo,
    automezzo, mezzo, car, van, truck, auto, unit"""
_DATE = """date, date time, repair date, service date, date of service, date of repair, job date, work date,
    fuelup date, fill date, transaction date, invoice date, order date, work order date, completed, date completed,
    start date, bsc start date, data, data reparației, data facturii, data factură, data alimentării, datum,
    leistungsdatum, rechnungsdatum, belegdatum, tankdatum, date de facture, date facture, date d'intervention,
    date intervention, fecha, fecha factura, fecha de factura, fecha de reparación, data intervento, data fattura,
    timestamp, day"""
_COST = """cost, total cost, line total, line cost, line amount, total, total amount,
    total price, amount, repair cost, fuel cost, costs,
    invoice total, invoice amount, net, net amount, net cost, total net, gross, gross amount, value, paid, charge,
    cost total, valoare, valoare totală, sumă, kosten, gesamtkosten, betrag, gesamtbetrag, rechnungsbetrag, gesamt,
    gesamtpreis, summe, netto, nettobetrag, brutto, bruttobetrag, coût, coût total, montant, montant total, importe,
    importe total, coste, costo, monto, importo, totale, spesa"""
_PRICE = "price, preț, preis, prix, precio, prezzo"
_ODOMETER = """odometer, odometer reading, odo, km, mileage, kilometres, kilometers, km reading, total km, kilometraj,
    kilometri, km bord, kilometerstand, km stand, tachostand, laufleistung, kilométrage, compteur, kilometraje,
    odómetro, kilómetros, chilometraggio, chilometri, contachilometri, miles"""
_CURRENCY = "currency, ccy, monedă, valută, währung, devise, divisa"
_NAMES: dict[Kind, dict[str, str]] = {
    "vehicles": {
        "vehicle": f"{_VEHICLE}, id, name",
        "year": """year, model year, year of manufacture, manufacture year, year built, build year, an, an fabricație,
            anul fabricației, an de fabricație, baujahr, jahr, erstzulassung, année, año, anno""",
        "mass_kg": """mass, weight, kerb weight, curb weight, gross weight, gvw, gvwr, masă, greutate, gewicht,
            leergewicht, gesamtgewicht, masse, poids, ptac, peso, massa""",
        "make": "make, manufacturer, brand, marcă, marke, hersteller, marque",
        "km": _ODOMETER,
        "in_service": """in service, in service date, in service since, start date, acquired, date acquired, purchased,
            purchase date, data achiziției, inbetriebnahme, kaufdatum, mise en service, date de mise en service,
            fecha de alta, alta, messa in servizio, data acquisto""",
        "retired": """retired, retired date, date retired, out of service, end date, sold, date sold, disposed,
            disposal date, data casării, abgemeldet, verkauft, date de sortie, fecha de baja, baja, dismissione""",
    },
    "repairs": {
        "vehicle": _VEHICLE,
        "date": _DATE,
        "cost": f"{_COST}, {_PRICE}",
        "parts": "parts, parts cost, part cost, piese, teile, materialkosten, pièces, piezas, ricambi",
        "labour": """labour, labor, labour cost, labor cost, manoperă, lohn, arbeitskosten, main d'oeuvre, main d'œuvre,
            mano de obra, manodopera""",
        "description": """description, work done, work performed, work description, job description, repair description,
            repair, work, job, details, short text, original short text, descriere, lucrare, lucrări, reparație,
            denumire, beschreibung, bezeichnung, leistung, arbeiten, reparatur, désignation, libellé, travaux,
            intervention, descripción, concepto, trabajo, reparación, descrizione, intervento, lavoro, lavori, service,
            item, fault, text, notes, note, comments, comment, remarks, observații, bemerkung, observaciones""",
        "odometer": _ODOMETER,
        "downtime_h": """downtime, down time, off road, time off road, vor, imobilizare, ausfallzeit, standzeit,
            immobilisation, inmovilización, tiempo de parada, fermo, fermo macchina""",
        "system": "system, sistem, baugruppe, système, sistema, category, categorie, kategorie, categoría",
        "invoice": """invoice, invoice number, invoice no, invoice id, work order, work order number, work order no,
            work order id, wo, order number, order no, job number, job no, factură, nr factură, număr factură,
            rechnungsnummer, rechnungs nr, rechnung, beleg nr, auftragsnummer, facture, n° facture, n° de facture,
            numéro de facture, nº factura, número de factura, fattura, n fattura, numero fattura""",
        "document": "document type, doc type, invoice type, type, tip document, belegart, tipo documento, tipo",
        "currency": _CURRENCY,
    },
    "fills": {
        "vehicle": _VEHICLE,
        "date": _DATE,
        "litres": "litres, liters, litre, liter, litri, litros, ltr, ltrs, l, fuel litres, fuel liters, fuel l",
        "gallons": "gallons, gallon, gal, gals, fuel gallons, fuel gal",
        "quantity": """fuel consumed, quantity, qty, volume, fuel volume, fuel quantity, cantitate, menge, tankmenge,
            quantité, cantidad, volumen, quantità""",
        "cost": _COST,
        "unit_price": """unit price, price per litre, price per liter, price per gallon, price l, price litre,
            price gal, preț unitar, einzelpreis, literpreis, preis pro liter, prix unitaire, prix au litre,
            precio unitario, precio por litro, prezzo unitario, prezzo al litro""",
        "odometer": _ODOMETER.removesuffix(", miles"),
        "partial": "partial, partial fuelup, partial fill, parțial, teilbetankung, partiel, parcial, parziale",
        "full": "is fill to full, full, full tank, plin, voll, vollgetankt, plein, lleno, pieno",
        "product": "product, product name, fuel type, produs, produkt, warenart, produit, producto, prodotto",
        "missed": "missed, missed fuelup, missed fill",
        "currency": _CURRENCY,
    },
}
FIELDS = {kind: tuple(names) for kind, names in _NAMES.items()}
VOLUMES = ("litres", "gallons", "quantity")
_QUALIFIERS = {
    *re.findall(
        r"\w+",
        "km mi miles kg t tonnes lb lbs h hr hrs hours ore stunden std heures horas days zile tage jours dias giorni"
        " l litres liters gal gallons us uk imp imperial in en ex exc excl inc incl vat tax ht ttc tva cu fara iva"
        " mwst inkl net netto gross brutto dd mm yy yyyy",
    ),
    *CURRENCIES,
}
_IDENTIFIER = re.compile(
    r"\b(id|no|nr|crt|lfd|pos|row|index|unnamed|vin|fin|chassis|serial|serie|phone|tel|telefon\w*|telephone|mobile"
    r"|imei|sim|iccid|zip|postcode|plz|code|cod|card|policy|account|iban|pin|cent(re|er))\b|(number|nummer|#)$|^n$"
)


def words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace("\ufffd", ""))))


def fields_of(headers: Sequence[str], kind: Kind, chosen: Mapping[str, str]) -> dict[str, int]:
    """The column of each field that is found."""
    found: dict[str, int] = {}
    chosen = {name: header for name, header in chosen.items() if name in FIELDS[kind]}
    for name, header in chosen.items():
        for spelling in (str.strip, squash):
            if (wanted := spelling(header)) and wanted in (spelt := list(map(spelling, headers))):
                found.setdefault(name, spelt.index(wanted))
    settled = {*found, *(name for name, header in chosen.items() if not header)}
    settled |= set(VOLUMES) if found.keys() & VOLUMES else set()
    meanings = ((*meaning, column) for column, header in enumerate(headers) if (meaning := _meaning(header, kind)))
    for _, name, column in sorted(meanings):
        if name not in settled and column not in found.values():
            found.setdefault(name, column)
    # Elsewhere a bare "price" may as well be that of the whole fill.
    if kind == "fills" and {"fuelupdate", "price"} <= set(squashed := list(map(squash, headers))):
        found |= {} if {"cost", "unit_price"} & settled else {"unit_price": squashed.index("price")}
    return found


def names_an_identifier(header: str) -> bool:
    text = " ".join(words(header)) + "#" * header.endswith("#")
    is_count = re.search(r"\b(of|de|per)\b", text)
    meaning = _meaning(header, "vehicles")
    return not text or bool(meaning and meaning[1] == "vehicle") or bool(_IDENTIFIER.search(text) and not is_count)


@lru_cache(maxsize=4096)
def _meaning(header: str, kind: Kind) -> tuple[int, str] | None:
    """The rank of the name, and its field."""
    known, parts = _known(kind), words(header[:200])
    if exact := known.get("".join(parts)):
        return exact
    # A rate, such as km per year, is not the field that it begins with.
    if re.search(r"/\s*(l|km|mi|gal|h)", header.lower()):
        return None
    plain = "".join(word for word in parts if word not in _QUALIFIERS)
    return known.get(plain) if plain else next((known[word] for word in parts if word in known), None)


@lru_cache
def _known(kind: Kind) -> dict[str, tuple[int, str]]:
    def spellings() -> Iterator[tuple[str, tuple[int, str]]]:
        for name, usual in _NAMES[kind].items():
            for rank, header in enumerate(usual.split(",")):
                yield squash(header), (rank, name)
                # As a file that is not UTF-8 reads, with its accented letters lost.
                yield squash(re.sub(r"[^ -~]", "", header)), (rank, name)

    return dict(reversed(list(spellings())))
