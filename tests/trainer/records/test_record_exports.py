"""Made-up files in the shapes that fuel cards, apps and Excel give them."""

import io
import zipfile

import openpyxl
import pytest

from edge.core.files import decoded
from edge.core.measures import KM_PER_MILE, LITRES_PER_UK_GALLON, LITRES_PER_US_GALLON, iso_time
from edge.core.settings import LogSettings
from edge.terminal.output import in_words
from tests.support.records import HEADER, read
from trainer.records import tables

GALLON = LITRES_PER_US_GALLON
WEX = """Transaction Date,Transaction Time,Post Date,Custom Vehicle/Asset ID,Start Odometer,Product Class,Product,\
Product Description,Units,Unit of Measure,Unit Cost,Total Fuel Cost,Gross Cost,Net Cost,Current Odometer
03/14/2025,07:10:00,03/17/2025,12,0,Unleaded,UNL,Unleaded 1,10.00,GA,3.00,30.00,30.00,26.00,41000
03/20/2025,09:05:00,03/21/2025,12,0,Non-Fuel,OTH,General Merchandise,20.00,EA,2.00,0,40.00,40.00,41300
03/20/2025,09:05:00,03/21/2025,12,0,Other,DEF,Diesel Exhaust Fluid,2.5,GA,4.00,10,10.00,10.00,41300
03/21/2025,09:05:00,03/22/2025,,0,Non-Fuel,DIS,Discount 2,1,EA,-0.05,0,-0.05,-0.05,41310
"""
CARDS = {
    "WEX": (WEX, 10 * GALLON, 30, 41000 * KM_PER_MILE),
    "Voyager": (
        "Trans Date,Trans Time,Vehicle Num,Merchant State,Product,Units,Cost Per Unit,Gross Amount,Odometer\n"
        "03/14/25,710,12,OH,UNLEADED,10,3.00,30.00,41000\n03/14/25,715,12,OH,CAR WASH,1,8.00,8.00,41000\n",
        *(10 * GALLON, 30, 41000 * KM_PER_MILE),
    ),
    "EFS": (
        "Card #,Tran Date,Tran Time,Unit,Odometer,Fees,Item,Unit Price,Qty,Amt,Currency\n"
        "*1,2025-03-14,7:10 AM,12,0,0,ULSD,3.499,100,349.90,USD/Gallons\n"
        "*1,2025-03-14,7:10 AM,12,0,0,DEFD,4.459,3,13.38,USD/Gallons\n",
        *(100 * GALLON, 349.9, None),
    ),
    "Comdata": (
        "Transaction Date,Transaction Time,Unit Number,Hubometer Reading,Total Amount Due,Number of Tractor Gallons,"
        "Cost of Tractor Fuel\n03/14/2025,0710,12,1000,360,100,350\n03/15/2025,0800,12,1000,50,0,0\n",
        *(100 * GALLON, 350, 1000 * KM_PER_MILE),
    ),
    "Allstar": (
        "Transaction Date,Time,Vehicle Registration,Mileage,Product Description,Quantity,PPL,VAT Amount,Net Amount\n"
        "14/03/2025,07:10,AB12 CDE,41000,Diesel,40,125.0,10,50\n14/03/2025,07:12,AB12 CDE,,Card Fee,,,0.2,1\n",
        *(40, 50, 41000 * KM_PER_MILE),
    ),
    "DKV": (
        "Rechnungsdatum;Transaktionszeit;Kennzeichen;Warenart;Menge;Einheit;Gesamtwert netto;Währung;Kilometerstand\n"
        "31.03.2025;14.03.2025 07:10;M-A 12;DIESEL;40,000;LTR;60,00;EUR;41.000\n"
        "31.03.2025;14.03.2025 07:10;M-A 12;AdBlue (lose);10,000;LTR;9,00;EUR;41.000\n"
        "31.03.2025;15.03.2025 08:00;M-A 12;Frostklar;2,000;LTR;14,00;EUR;\n"
        "31.03.2025;16.03.2025 08:00;M-A 12;Schnellladen;31,500;KWH;20,00;EUR;\n",
        *(40, 60, 41000),
    ),
    "Shell": (
        "Invoice Date,Delivery Date,Time,Vehicle License Number,Product Name,Quantity,Unit,"
        "Net Amount in Customer currency\n31/03/2025,14/03/2025,07:10:00,W 12,FuelSave 95,40,L,60\n"
        "31/03/2025,15/03/2025,08:00:00,W 12,V-Power,55,L,99\n31/03/2025,15/03/2025,08:00:00,W 12,V-Power,-55,L,-99\n",
        *(40, 60, None),
    ),
    "a city's open data": (
        "equipment_number,transaction_date,transaction_time,fuel_type,fuel_qty,uom,meter\n"
        "12,2025-03-14T00:00:00.000,1899-12-30T07:10:00.000,UNL,10,GAL,41000\n",
        *(10 * GALLON, None, 41000 * KM_PER_MILE),
    ),
    "Romanian": (
        "Nr. auto;Data;Ora;Produs;Cantitate;U.M.;Valoare TVA;Valoare fără TVA\n"
        "B 12;14.03.2025;07.10;Motorină;40;L;57;300\nB 12;14.03.2025;07.10;Cafea;1;BUC;2;10\n",
        *(40, 300, None),
    ),
}
DRIVVO = """##Refuelling
{fills}
"20900","2025-03-28 08:00:00","X","2","80","40","{yes}","",""
"20500","2025-03-21 08:00:00","X","2","30","15","{no}","",""

##Expense
{costs}
"20600","2025-03-23 10:00:00","900","Insurance","",""

##Service
{costs}
"20600","2025-03-24 10:00:00","120","Brake pads","",""
"""
FUELIO = """"## Vehicle"
"Name","DistUnit","FuelUnit","Plate","Year"
"Van","1","2","AB 1","2019"
"## Log"
"Data","Odo (mi)","Fuel (uk gallons)","Full","Price (optional)","Missed","FuelType","VolumePrice"
"2025-03-28 08:00","200.0","10.0","0","80.0","0","110","8.0"
"2025-03-21 08:00","100.0","15.0","1","3.0","0","601","0.2"
"## CostCategories"
"CostTypeID","Name","priority"
"1","Serwis","0"
"31","Ubezpieczenie","0"
"## Costs"
"CostTitle","Date","Odo","CostTypeID","Notes","Cost","isTemplate","isIncome"
"Brake pads","2025-03-24 10:00","100","1","","120.0","0","0"
"Policy","2025-03-24 10:00","0","31","","900.0","0","0"
"Oil","2025-03-24 10:00","0","1","","50.0","1","0"
"Old wheels","2025-03-24 10:00","0","1","","70.0","0","1"
"## FavStations"
"NameBrand","Latitude"
"Pump","50.0"
"""


def rows_of(text, kind, **options):
    reading = read(text, kind, **options)
    assert (reading.problem, reading.rejected) == (None, [])
    return reading.rows


@pytest.mark.parametrize("card", CARDS)
def test_a_fuel_card_as_exported_gives_its_one_fill(card):
    text, *figures = CARDS[card]
    (fill,) = rows_of(text, "fills")
    assert iso_time(fill.time).startswith("2025-03-14T07:10")
    assert [fill.litres, fill.cost, fill.odometer_km] == pytest.approx(figures)


@pytest.mark.parametrize("options", [{"columns": {"litres": "Units"}}, {"volume": "l"}])
def test_no_option_overrules_the_unit_column(options):
    assert [fill.litres for fill in rows_of(WEX, "fills", **options)] == [10 * GALLON]


def test_each_row_has_its_own_unit_and_an_unknown_one_is_no_guess():
    rows = "a,2025-03-14,10,GA,100,mi\na,2025-03-15,10,LT,200,km\na,2025-03-16,10,XX,300,km\n"
    reading = read("Vehicle,Date,Qty,UOM,Odometer,Distance unit\n" + rows, "fills")
    assert [fill[3:5] for fill in reading.rows] == [(10 * GALLON, pytest.approx(100 * KM_PER_MILE)), (10, 200)]
    assert [rejected.row for rejected in reading.rejected] == [4]


def test_following_the_advice_asks_for_the_unit_and_never_assumes_litres():
    text = "Vehicle,Date,Pumped\na,2025-03-14,10\n"
    assert "--column quantity=" in in_words(read(text, "fills").problem)
    assert "--volume" in in_words(read(text, "fills", columns={"quantity": "Pumped"}).problem)
    assert "--volume" in in_words(read("Vehicle,Date,Qty,Cost\na,2025-03-14,10,$30\n", "fills").problem)


def test_columns_that_were_not_read_are_named():
    assert "columns not read: 'Post Date', 'Start Odometer', 'Gross Cost', 'Net Cost'" in read(WEX, "fills").notes


@pytest.mark.parametrize("clock", ["18:40", "6:40 PM", "1840", "184000", "18h40", "18.40", "0.777777778"])
@pytest.mark.parametrize("day", ["2025-07-14", "14/07/2025 00:00", "45852"])
def test_the_time_in_its_own_column(day, clock):
    (fill,) = rows_of(f"Vehicle,Date,Time,Litres\na,{day},{clock},40", "fills", dates=LogSettings("Europe/Berlin"))
    assert iso_time(fill.time).startswith("2025-07-14T16:40:00")


@pytest.mark.parametrize(
    ("header", "full", "partial"),
    [("Filled Tank", "Y", "N"), ("Full?", "x", ""), ("Fill-up", "Full", "Partial"), ("Partial Fill-Up?", "No", "Yes")],
)
def test_partial_fills(header, full, partial):
    fills = rows_of(f"Date,Liters,{header}\n2025-03-14,40,{full}\n2025-03-21,10,{partial}\n", "fills", vehicle="a")
    assert [fill.partial for fill in fills] == [0, 1]


@pytest.mark.parametrize(
    "header",
    [
        "Datum;Km-Stand;Teil-Km;Spritmenge;Kosten;Währung;Tankart;Reifen;Strecken;Fahrweise;Kraftstoff;BC-Spritmenge",
        "Date;Odometer;Trip;Quantity;Total price;Currency;Type;Tires;Roads;Driving style;Fuel;BC-Quantity",
    ],
)
def test_spritmonitor_fuelings(header):
    rows = [(28, 41, 0, 1), (27, 9, 1, 21), (21, 20, 2, 1), (14, 45, 3, 1)]
    lines = [f'{day}.03.2025;5{day}00,00;0;{litres},00;70,11;"EUR";{a};1;14;2;{b};0,00' for day, litres, a, b in rows]
    fills = rows_of("\n".join([header, *lines]), "fills", vehicle="a")
    assert [(fill.litres, fill.partial, fill.missed) for fill in fills] == [(45, 0, 0), (20, 1, 0), (41, 0, 1)]
    assert len(rows_of("\n".join([header, *lines, "Total;;;115"]), "fills", vehicle="a")) == 3
    assert "no repairs" in in_words(read("\n".join([header, *lines]), vehicle="a").problem)


def test_spritmonitor_costs_without_insurance_and_tax():
    lines = [
        f'14.03.2025;100,00;{name};{cost},00;"EUR";"";0' for cost, name in enumerate(["Tax", "Repair", "Insurance"])
    ]
    text = "\n".join(["Date;Odometer;Cost type;Total price;Currency;Note;Repetition", *lines])
    assert [repair[2:4] for repair in rows_of(text, "repairs", vehicle="a")] == [(1, "Repair")]


@pytest.mark.parametrize(
    ("fills", "costs", "yes", "no"),
    [
        ("Odometer (km),Date,Fuel,Price / L,Total cost,Volume,Filled tank completely,Gas station,Notes",
         "Odometer (km),Date,Total cost,Type of service,Local service,Notes", "Yes", "No"),
        ("Odômetro (km),Data,Combustível,Preço / L,Valor total,Volume,Completou o tanque,Posto,Observação",
         "Odômetro (km),Data,Valor total,Tipo de serviço,Local,Observação", "Sim", "Não"),
        ("Одометр (км),Дата,Топливо,Цена / л,Стоимость,Объем,Полный бак,Азс,Заметки",
         "Одометр (км),Дата,Стоимость,Вид,Место,Заметки", "Да", "Нет"),
    ],
)  # fmt: skip
def test_drivvo_in_any_language(fills, costs, yes, no):
    text = DRIVVO.format(fills=fills, costs=costs, yes=yes, no=no)
    assert [fill[2:6] for fill in rows_of(text, "fills", vehicle="a")] == [(30, 15, 20500, 1), (80, 40, 20900, 0)]
    assert [repair[2:5] for repair in rows_of(text, "repairs", vehicle="a")] == [(120, "Brake pads", 20600)]
    assert rows_of(text.partition("##Service")[0], "repairs", vehicle="a") == []


def test_a_fuelio_backup_names_its_vehicle_and_units():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("vehicle-1-sync.csv", FUELIO)
    (fill,), (repair,) = rows_of(packed.getvalue(), "fills"), rows_of(FUELIO, "repairs")
    assert (fill.vehicle, *fill[2:6]) == ("AB 1", 80, 10 * LITRES_PER_UK_GALLON, 200 * KM_PER_MILE, 1)
    assert repair[2:5] == (120, "Brake pads", pytest.approx(100 * KM_PER_MILE))
    assert rows_of(FUELIO.replace('"## Log"', '"## Log"\n# Exported: 2025-04-01'), "fills") == [fill]
    assert [fact.name for fact in rows_of(FUELIO, "vehicles")] == ["listed", "year"]


def test_plain_tables_under_each_other_are_told_apart():
    text = "Fuel\nVehicle,Date,Litres,Cost\na,2025-01-14,40,70\n\nRepairs\n" + HEADER + "a,2025-01-15,120,pads\n"
    assert [[row.cost for row in rows_of(text, kind)] for kind in ("fills", "repairs")] == [[70], [120]]


def test_a_row_of_data_is_never_the_header():
    rows = "Car 1,2025-01-03,Tyres,310.00\nVan,2025-01-14,Service,180.00\n"
    assert [row.cost for row in rows_of("Ref,When,What,Paid\n" + rows, "repairs")] == [310, 180]
    assert read("Aa,Bb,Cc,Dd\n" + rows).tables[0].headers == ["Aa", "Bb", "Cc", "Dd"]
    assert read("Aa,Bb\nVan,white\n", "vehicles").tables[0].headers == ["Aa", "Bb"]
    assert "has no header" in in_words(read(rows).problem)


def test_an_equipment_list():
    text = "EquipID,License#,Year,InServiceDate\n00101,,2015,04-Aug-15\n00102,AAA112,2018,11-Jan-18\n"
    assert {fact.vehicle for fact in rows_of(text, "vehicles")} == {"00101", "00102"}


@pytest.mark.parametrize("kind", ["vehicles", "repairs"])
@pytest.mark.parametrize(
    ("name", "notes"),
    [
        ("Sheet2", [["Ask Kim"], ["Exported", "2025-02-01"]]),
        ("Notes", [["Vehicle", "Date", "Note"], ["b", "?", "sold"]]),
    ],
)
def test_a_worksheet_of_notes_is_skipped(kind, name, notes):
    workbook = openpyxl.Workbook()
    rows = {
        "vehicles": [["Plate", "Year"], ["a", 2019]],
        "repairs": [["Plate", "Date", "Cost"], ["a", "2025-01-14", 5]],
    }
    for sheet, content in ((workbook.active, rows[kind]), (workbook.create_sheet(name), notes)):
        for row in content:
            sheet.append(row)
    workbook.save(saved := io.BytesIO())
    assert {row.vehicle for row in rows_of(saved.getvalue(), kind)} == {"a"}


def test_the_limit_of_rows_is_exact(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    assert len(rows_of("Title\n" + HEADER + "a,2025-01-14,1,x\n" * 100, "repairs")) == 100
    assert "more than 100 rows" in in_words(read(HEADER + "a,2025-01-14,1,x\n" * 101).problem)


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Vélo 1,2025-01-14,180.00,Révision freins", "cp1252"),
        ("a,2025-01-14,3 €,Portière arrière et main d’œuvre", "cp1252"),
        ("MÜ-A 1,2025-01-14,3,Stoßdämpfer", "cp1252"),
        ("a,2025-01-14,3,Cigüeñal dañado", "cp1252"),
        ("a,2025-01-14,£3,pads", "cp1252"),
        ("B 12,2025-01-14,3,Bucşă braţ", "cp1250"),
    ],
)
def test_windows_text_keeps_its_letters_however_late_they_come(line, encoding):
    for text in (HEADER + line, HEADER + "a,2025-01-14,1,oil\n" * 20_000 + line):
        assert decoded(text.encode(encoding)).endswith(line)


def test_a_damaged_byte_does_not_make_utf8_windows_text():
    assert decoded("°C\n".encode() + b"\xff") == "°C\n\ufffd"
