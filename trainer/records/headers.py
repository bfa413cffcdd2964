"""Which field a column's header names."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache

from edge.tabular.cells import fold, squash
from trainer.records.model import Kind
from trainer.records.values import CURRENCIES

# Where a file has several names of one field, the earliest here wins.
_VEHICLE = """vehicle, vehicle id, plate, registration, number plate, license plate, licence plate, plate number,
    plate no, registration number, registration no, registration plate, vehicle registration, vehicle reg, reg,
    reg no, reg number, rego, vrm, vrn, număr înmatriculare, număr de înmatriculare, nr înmatriculare,
    nr de înmatriculare, nr auto, număr auto, kennzeichen, kfz kennzeichen, amtliches kennzeichen, amtl kennzeichen,
    immatriculation, immat, n° immatriculation, plaque, matrícula, placa, patente, targa, vehicle number,
    vehicle no, vehicle name, fleet number, fleet no, fleet id, unit number, unit no, unit id, asset, asset id,
    asset number, asset no, equipment, equipment id, car name, vehicul, autovehicul, mașina, fahrzeug, fahrzeug nr,
    kfz, véhicule, vehículo, veicolo, automezzo, mezzo, car, van, truck, auto, unit, custom vehicle/asset id,
    custom vehicle id, vehicle/asset id, equip id, vehicle license number, vehicle licence number,
    license plate number, licence plate number, tag number, license #, licence #, license number, licence number,
    numéro d'immatriculation, veículo, kenteken, rejestracja, nr rejestracyjny, numer rejestracyjny, spz"""
# Each names the vehicle when a word for "number" follows it.
_NUMBERED = re.compile(
    r"(veh|vehicle|equip|equipment|eq|asset|unit|fleet|truck|tractor|van|car|bus|plate|reg|fahrzeug|wagen)"
    r"(id|no|nr|num|nbr|number|nummer|code|ref|tag)"
)
_DATE = """date, date time, repair date, service date, date of service, date of repair, job date, work date,
    fuelup date, fill date, transaction date, invoice date, order date, work order date, completed, date completed,
    start date, bsc start date, data, data reparației, data facturii, data factură, data alimentării, datum,
    leistungsdatum, rechnungsdatum, belegdatum, tankdatum, date de facture, date facture, date d'intervention,
    date intervention, fecha, fecha factura, fecha de factura, fecha de reparación, data intervento, data fattura,
    timestamp, day, delivery date, purchase date, sale date, pos date, open date, date opened, wo date,
    completion date, closed date, date closed, when, dato, дата"""
# The day at the pump comes before that of the invoice.
_FILL_DATE = f"""date, date time, fuelup date, fill date, transaction date, transaction date time, trans date,
    tran date, txn date, trans date time, transaction pos date, date of transaction, delivery date, purchase date,
    fuel date, data alimentării, data tranzacției, data tranzacție, tankdatum, lieferdatum, transaktionsdatum,
    date de transaction, date transaction, fecha operación, fecha de operación, fecha transacción, data transazione,
    data rifornimento, {_DATE}"""
_TIME = """time, transaction time, trans time, tran time, txn time, transaction pos time, time of day, fill time,
    delivery time, hour, ora, ora tranzacției, ora tranzacție, ora alimentării, uhrzeit, zeit, transaktionszeit,
    lieferzeit, tankzeit, heure, heure de transaction, heure transaction, hora, ora transazione, tijd, godzina"""
_COST = """cost, total cost, line total, line cost, line amount, total, total amount, total price, amount,
    repair cost, fuel cost, costs, invoice total, invoice amount, net, net amount, net cost, total net, gross,
    gross amount, value, paid, charge, cost total, valoare, valoare totală, sumă, kosten, gesamtkosten, betrag,
    gesamtbetrag, rechnungsbetrag, gesamt, gesamtpreis, summe, netto, nettobetrag, brutto, bruttobetrag, coût,
    coût total, montant, montant total, importe, importe total, coste, costo, monto, importo, totale, spesa,
    gross cost, amt, net value, gross value, net amount in customer currency, total amount due, sale amount,
    gesamtwert, gesamtwert netto, gesamtwert brutto, wert, valor, valor total, bedrag, kwota, koszt"""
_PRICE = "price, preț, preis, prix, precio, prezzo"
_ODOMETER = """odometer, odometer reading, odo, km, mileage, kilometres, kilometers, km reading, total km,
    kilometraj, kilometri, km bord, kilometerstand, km stand, tachostand, laufleistung, kilométrage, compteur,
    kilometraje, odómetro, kilómetros, chilometraggio, chilometri, contachilometri, current odometer,
    adjusted odometer, hubometer reading, meter reading, meter, odômetro, tellerstand, przebieg, miles"""
_DISTANCE_UNIT = "distance unit, odometer unit, odometer units, odometer uom, mileage unit, meter unit, meter type"
_CURRENCY = (
    "currency, ccy, monedă, valută, währung, devise, divisa, currency code, customer currency, customer currency code"
)
_NAMES: dict[Kind, dict[str, str]] = {
    "vehicles": {
        "vehicle": f"{_VEHICLE}, id, name",
        "year": """year, model year, year of manufacture, manufacture year, year built, build year, an, an fabricație,
            anul fabricației, an de fabricație, baujahr, jahr, erstzulassung, année, año, anno""",
        "mass_kg": """mass, weight, kerb weight, curb weight, gross weight, gvw, gvwr, masă, greutate, gewicht,
            leergewicht, gesamtgewicht, masse, poids, ptac, peso, massa""",
        "make": "make, manufacturer, brand, marcă, marke, hersteller, marque",
        "powertrain": "powertrain, propulsion, antrieb, antriebsart, motorisation, propulsie, alimentazione",
        "fuel_type": """fuel type, type of fuel, kraftstoffart, type de carburant, énergie, tip combustibil,
            tipo de combustible""",
        "displacement_l": """displacement, engine displacement, engine size,
            engine capacity, cylinder capacity, hubraum, cylindrée, cilindrada, cilindrata, capacitate cilindrică""",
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
        "labour": """labour, labor, labour cost, labor cost, manoperă, lohn, arbeitskosten, main d'oeuvre,
            main d'œuvre, mano de obra, manodopera""",
        "description": """description, work done, work performed, work description, job description,
            repair description, repair, work, job, details, short text, original short text, descriere, lucrare,
            lucrări, reparație, denumire, beschreibung, bezeichnung, leistung, arbeiten, reparatur, désignation,
            libellé, travaux, intervention, descripción, concepto, trabajo, reparación, descrizione, intervento,
            lavoro, lavori, service, item, fault, text,
            type of service, service type, services, sub types, what,
            notes, note, comments, comment, remarks, observații, bemerkung, observaciones""",
        "odometer": _ODOMETER,
        "distance_unit": _DISTANCE_UNIT,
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
        "date": _FILL_DATE,
        "time": _TIME,
        "litres": """litres, liters, litre, liter, litri, litros, ltr, ltrs, l, fuel litres, fuel liters, fuel l,
            total litres, total liters, diesel litres, litry, litrage""",
        "gallons": """gallons, gallon, gal, gals, fuel gallons, fuel gal, total gallons, number of tractor gallons,
            tractor gallons, diesel gallons""",
        "quantity": """fuel consumed, quantity, qty, volume, fuel volume, fuel quantity, cantitate, menge, tankmenge,
            quantité, cantidad, volumen, quantità, spritmenge, kraftstoffmenge, absatz, units, units/gallons,
            unit/gallons, number of units, product quantity, cantitatea, quantidade, hoeveelheid, ilość""",
        "volume_unit": """unit of measure, uom, unit of measurement, volume unit, quantity unit, fuel unit, measure,
            unitate de măsură, um, einheit, mengeneinheit, me, unité, unité de mesure, unidad, unidad de medida,
            unità, unità di misura, eenheid""",
        "cost": f"total fuel cost, cost of tractor fuel, fuel cost, {_COST}",
        "unit_price": """unit price, price per litre, price per liter, price per gallon, price l, price litre,
            price gal, preț unitar, einzelpreis, literpreis, preis pro liter, prix unitaire, prix au litre,
            precio unitario, precio por litro, prezzo unitario, prezzo al litro, unit cost, price per unit, ppu, ppg,
            price gallon, cost per gallon, cost per litre, cost per liter, cost per unit, cost gallon, cost gal,
            volume price, preis pro einheit""",
        "odometer": _ODOMETER.removesuffix(", miles"),
        "distance_unit": _DISTANCE_UNIT,
        "partial": """partial, partial fuelup, partial fill, partial fill up, partial tank, is partial, part fill,
            parțial, teilbetankung, teilgetankt, partiel, plein partiel, parcial, parziale""",
        "full": """is fill to full, full, full tank, tank full, filled tank, tank filled, filled tank completely,
            is full, full fill, full fill up, fill to full, filled to full, filled up, plin, rezervor plin, voll,
            vollgetankt, volltankung, vollbetankung, volltanken, plein, plein complet, réservoir plein, lleno,
            tanque lleno, depósito lleno, pieno, serbatoio pieno""",
        "product": """product description, product desc, product name, product, fuel type, product type, product class,
            product group, product category, fuel category, fuel grade, fuel, item, item description, article, goods,
            type of goods, produs, denumire produs, articol, carburant, combustibil, produkt, produktbezeichnung,
            warenart, warengruppe, produktgruppe, artikel, artikelgruppe, kraftstoff, kraftstoffart, sorte, produit,
            libellé produit, producto, combustible, prodotto, carburante, product code, description, category,
            descriere, bezeichnung, libellé, désignation, concepto, descripción, descrizione""",
        "missed": """missed, missed fuelup, missed fill, missed fill up, previously missed fill ups,
            missed previous refuelling""",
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
        " cc ccm mwst inkl net netto gross brutto dd mm yy yyyy",
    ),
    *CURRENCIES,
}
# A header still names its field with these words in it, but gives way to one without them.
_FILLERS = {"transaction", "trans", "tran", "txn", "current", "purchased", "optional", "fuel", "the", "reading"}
_LAST_RANK = 1000
_TAX = {"vat", "tax", "tva", "iva", "mwst"}
_WITH_OR_WITHOUT = {"ex", "exc", "excl", "inc", "incl", "inkl", "cu", "fara", "ht", "ttc"}
_IDENTIFIER = re.compile(
    r"\b(id|no|nr|crt|lfd|pos|row|index|unnamed|vin|fin|chassis|serial|serie|phone|tel|telefon\w*|telephone|mobile"
    r"|imei|sim|iccid|zip|postcode|plz|code|cod|card|policy|account|iban|pin|cent(re|er))\b|(number|nummer|#)$|^n$"
)


def words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))


def fields_of(
    headers: Sequence[str], kind: Kind, chosen: Mapping[str, str], empty: Container[int] = ()
) -> dict[str, int]:
    """The column of each field that is found. The `empty` columns are the last choice."""
    found: dict[str, int] = {}
    chosen = {name: header for name, header in chosen.items() if name in FIELDS[kind]}
    for name, header in chosen.items():
        for spelling in (str.strip, squash):
            if (wanted := spelling(header)) and wanted in (spelt := list(map(spelling, headers))):
                found.setdefault(name, spelt.index(wanted))
    settled = {*found, *(name for name, header in chosen.items() if not header)}
    settled |= set(VOLUMES) if found.keys() & VOLUMES else set()
    meanings = ((n in empty, *meaning, n) for n, header in enumerate(headers) if (meaning := _meaning(header, kind)))
    for _, _, name, column in sorted(meanings):
        if name not in settled and column not in found.values():
            found.setdefault(name, column)
    if "time" in found and not {"date", "time"} & settled and "date" not in found:
        found["date"] = found.pop("time")
    # Elsewhere a bare "price" may as well be that of the whole fill.
    if kind == "fills" and {"fuelupdate", "price"} <= set(squashed := list(map(squash, headers))):
        found |= {} if {"cost", "unit_price"} & settled else {"unit_price": squashed.index("price")}
    return found


def field_named(header: str, kind: Kind) -> str | None:
    meaning = _meaning(header, kind)
    return meaning[1] if meaning else None


def names_an_identifier(header: str) -> bool:
    text = " ".join(words(header)) + ("#" if header.endswith("#") else "")
    is_count = re.search(r"\b(of|de|per)\b", text)
    meaning = _meaning(header, "vehicles")
    return not text or bool(meaning and meaning[1] == "vehicle") or bool(_IDENTIFIER.search(text) and not is_count)


@lru_cache(maxsize=4096)
def _meaning(header: str, kind: Kind) -> tuple[int, str] | None:
    """The field that a header names, after a rank: of several headers for one field, the lowest is taken."""
    known, parts = _known(kind), words(header[:200])
    if exact := known.get("".join(parts)):
        return exact
    # A rate, such as km per year, is not the field that it begins with.
    if re.search(r"/\s*(l|km|mi|gal|h)", header.lower()):
        return None
    # "VAT amount" is the tax, and "Amount inc VAT" a cost.
    if _TAX.intersection(parts) and not _WITH_OR_WITHOUT.intersection(parts):
        return None
    plain = [word for word in parts if word not in _QUALIFIERS]
    if plain == ["fuel"]:
        # "Fuel (US gallons)" holds amounts, and is read as "US gallons".
        plain = []
        parts.remove("fuel")
    if meaning := known.get("".join(plain)) if plain else next((known[word] for word in parts if word in known), None):
        return meaning
    if _NUMBERED.fullmatch("".join(parts) + ("no" if header.endswith("#") else "")):
        return _LAST_RANK, "vehicle"
    if rest := " ".join(word for word in parts if word not in _FILLERS):
        meaning = _meaning(rest, kind) if len(rest.split()) < len(parts) and kind != "vehicles" else None
    return (meaning[0] + _LAST_RANK, meaning[1]) if meaning else None


@lru_cache
def _known(kind: Kind) -> dict[str, tuple[int, str]]:
    def spellings() -> Iterator[tuple[str, tuple[int, str]]]:
        for name, usual in _NAMES[kind].items():
            for rank, header in enumerate(usual.split(",")):
                yield squash(header), (rank, name)

    return dict(reversed(list(spellings())))
