import json
import sys
from importlib.util import find_spec

import pytest
from click.testing import CliRunner

from edge.core.errors import SoftpedalError
from edge.terminal.output import PlainGroup
from trainer.archive.catalogue import Catalogue
from trainer.commands import notes as commands
from trainer.repair_notes.lexicon import lexicon
from trainer.repair_notes.sorter import Sorted, sort_notes
from trainer.repair_notes.systems import SYSTEMS
from trainer.services.notes import correct

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NOTES = {
    "brakes": "inspect brakes; R&R FRT PADS & ROTORS; ABS light on; front breaks grinding; calipre seized; "
    "înlocuit plăcuțe frână; Bremsscheiben vorne erneuert; plaquettes de frein; pastillas de freno; pastiglie freni",
    "suspension_steering": "steering wheel shakes; N/S/F drop link; power steering fluid leak; suspention noise; "
    "cap de bara; Stossdaempfer; Stoßdämpfer; amortisseurs; amortiguadores; ammortizzatori",
    "exhaust": "O2 sensor; DPF regen; exhaust manifold gasket; toba esapament; Dieselpartikelfilter; marmitta",
    "engine_transmission": "oil leak; engine oil leak; check engine light; REPLACEWATERPUMP; transmision slipping; "
    "kit ambreiaj; Zahnriemenwechsel; pompe à eau; embrague; cinghia distribuzione; engine oil pump",
    "electrical": "brake light out; won't start; altenator; bec frana; Bremslicht defekt; batería; lampadina",
    "air_conditioning": "A/C inop; heater core; cabin air filter; incarcare freon; Klimaanlage; aire acondicionado",
    "wheels_tyres": "wheel bearing; 2 x 225/65R16; FLATTIRE; anvelope; Reifenwechsel; crevaison; pinchazo; gomme",
    "body": "tow bar; seat belt frayed; wiper blades; parbriz; Außenspiegel; pare-brise; parachoques; paraurti",
    "fuel_adblue": "fuel filter; diesel exhaust fluid; filtru motorina; Kraftstoffpumpe; inyectores; AdBlue top up",
    "fluids": "engine oil; LOF; FILTER OIL; 5W-30; schimb ulei; Ölwechsel; OELWECHSEL; vidange; cambio de aceite",
    "accidents_towing": "towed to shop; accident damage front bumper; tractare; Unfallschaden; remorquage; grúa",
    "other": "car wash; fire extinguisher; shop supplies",
    "mandatory": "M.O.T.; DOT inspection; ITP; TÜV; TUEV; contrôle technique; ITV; fit winter tyres; Winterreifen; "
    "anvelope de iarna; revisione periodica",
}


def systems(notes, corrections=None, model=None):
    return [result.system for result in sort_notes(notes, corrections or {}, model)]


@pytest.fixture
def fleet(tmp_path):
    group = PlainGroup(commands=[commands.categorise, commands.review, commands.correct])
    return lambda *words, text=None: CliRunner().invoke(group, [*words, "--home", str(tmp_path / "home")], input=text)


@pytest.mark.parametrize("system", SYSTEMS)
def test_clear_notes_are_sorted_surely(system):
    notes = NOTES[system].split("; ")
    results = dict(zip(notes, sort_notes(notes, {}), strict=True))
    assert {note: result for note, result in results.items() if result != (system, True)} == {}


@pytest.mark.parametrize(
    ("system", "notes"),
    {
        "body": "Macara stanga fata; Geamuri spate; Lonjeron dreapta; Amortizor haion; Carlig tractare; Chedere",
        "engine_transmission": "Furtun apa; Timonerie; Tampon motor; Vascocuplaj; Placa de presiune; Cuzineti",
        "electrical": "Tripla dreapta; Borna minus; Bendix; Motoras stergatoare; Lampa marsarier",
        "suspension_steering": "Portfuzeta; Burduf caseta; Cruce volan",
        "fuel_adblue": "Litrometru; Pompa amorsare; Conducta retur",
    }.items(),
)
def test_romanian_names_of_parts(system, notes):
    assert set(systems(notes.split("; "))) == {system}


def test_the_lexicon_names_only_systems_and_no_phrase_holds_a_skipped_word():
    words = lexicon()
    assert {vote.system for vote in words.votes.values()} == set(SYSTEMS)
    assert [term for term in words.votes if not term or words.skipped.intersection(term)] == []


def test_vague_and_mixed_notes_are_unsure_and_empty_ones_are_not():
    assert sort_notes(["see invoice 12", "BRAKESTYRES", "entire unit", "", " \t"], {}) == [
        *(Sorted("other", False), Sorted("brakes", False), Sorted("other", False)),
        *[Sorted("other", True)] * 2,
    ]


def test_a_correction_wins_however_it_is_typed_and_similar_notes_follow():
    corrections = {"Wheel bearing": "suspension_steering", "zorblat unit": "exhaust", "job 17": "body"}
    followers = ["WHEELBEARING", " wheel  bearing", "replace LF wheel bearings, hums loudly"]
    assert systems(followers, corrections) == ["suspension_steering"] * 3
    assert systems(["new zorblats", "ZORBALT rattles", "JOB  17"], corrections) == ["exhaust", "exhaust", "body"]
    assert systems(["wheel nut", "brake unit"], corrections) == ["wheels_tyres", "brakes"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_categorise_prints_a_key_for_each_line_and_needs_no_home(fleet, tmp_path, encoding):
    result = fleet("categorise", "-", text="\nfrână\r\n\r\nTÜV\x0cfee\rclutch".encode(encoding))
    assert result.stdout.split("\n") == ["other", "brakes", "other", "mandatory", "engine_transmission", ""]
    assert fleet("categorise", "-", text="").stdout == ""
    assert json.loads(fleet("review", "--json").stdout) == {"notes": []}
    assert not (tmp_path / "home").exists()


def test_review_lists_unsure_notes_dearest_first_until_they_are_corrected(fleet, tmp_path):
    rows = [("Zorblat", 10, None), ("zorblat ", 30, None), ("brakes, tyres", 90, None), ("quux", None, None)]
    rows += [("clutch", 500, None), ("sorted by the workshop", 700, "body"), ("", 5, None), (None, 5, None)]
    with Catalogue(tmp_path / "home") as catalogue, catalogue.transaction():
        for row in rows:
            catalogue.db.execute("INSERT INTO repairs (description, cost, system) VALUES (?, ?, ?)", row)
    assert json.loads(fleet("review", "--json").stdout)["notes"] == [
        {"note": "brakes, tyres", "count": 1, "cost": 90, "guess": "brakes"},
        {"note": "Zorblat", "count": 2, "cost": 40, "guess": "other"},
        {"note": "quux", "count": 1, "cost": 0, "guess": "other"},
    ]
    fleet("correct", "zorblat", "body")
    fleet("correct", "ZORBLAT", "Exhaust")
    assert json.loads(fleet("review", "--corrections", "--json").stdout) == {"corrections": {"ZORBLAT": "exhaust"}}
    assert "Zorblat" not in fleet("review").stdout
    assert fleet("categorise", "-", text="zorblat\n").stdout == "exhaust\n"
    assert fleet("correct", "Zor blat", "--remove").exit_code == 0
    assert "Zorblat" in fleet("review").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("correct", "x", "gears"), "engine_transmission"),
        (("correct", "x"), "either --remove or a system"),
        (("correct", " ", "body"), "empty"),
        (("correct", "x", "--remove"), "no correction"),
        (("categorise", "-"), "not text"),
    ],
)
def test_mistakes_are_explained(fleet, words, message):
    result = fleet(*words, text=b"PK\x03\x04\x00\x00")
    assert result.exit_code != 0
    assert message in result.stderr


def test_an_unknown_system_is_not_stored(tmp_path):
    with Catalogue(tmp_path) as catalogue, pytest.raises(SoftpedalError, match="not a system"):
        correct(catalogue, note="x", system="gears")


def test_a_language_model_without_the_extra_says_what_to_install(fleet, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "config.toml").write_text('[fleet]\nlanguage_model = "some-folder"\n')
    result = fleet("categorise", "-", text="clutch\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert ".[trainer,language]" in result.stderr


@pytest.mark.skipif(find_spec("sentence_transformers") is None, reason="needs the language extra")
def test_the_language_model_reads_languages_that_the_lexicon_lacks(tmp_path):
    notes = ["замена масла", "troca de óleo", "ремонт двигателя", "brake light"]
    assert systems(notes) == ["other", "other", "other", "electrical"]
    assert systems(notes, model=MODEL) == ["fluids", "fluids", "engine_transmission", "electrical"]
    with pytest.raises(SoftpedalError, match="Cannot load the language model"):
        systems(notes, model=str(tmp_path))
