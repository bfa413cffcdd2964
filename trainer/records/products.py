"""Telling fuel from the other things that a fuel card pays for."""

import re
from collections.abc import Iterable
from typing import Literal

from edge.tabular.cells import fold

Goods = Literal["fuel", "gas", "other", "unknown"]

_OTHER = re.compile(
    r"non\W?fuel|ad.?blue|exhaust fluid|harnstoff|urea|wash|wasch|lava[gd]|spala|lubri|schmier"
    r"|(engine|motor|gear) ?(oil|ol)"
    r"|parking|parcare|merchandi|ele[ck]tri|eletri|электр|ladestrom|ladevorgang|antifreeze|frostschutz|antigel|coolant"
    r"|scheiben|lave.glace|parbriz|accessor|zubehor|gebuhr|cash adv|fuel additive|fuel system|(diesel|fuel) treatment"
    r"|\b(defd?|arla|tolls?|maut|peage|peaje|pedaggio|rovinieta|vignette|vinieta|fees?|shop|kwh|ev|strom|charging|recharge"
    r"|ulei|huile|aceite|olio|discounts?|rebates?|rabatt|nachlass|remise|descuento|sconto|reducere|coupon|food|snacks?"
    r"|beverages?|tobacco|repairs?|tires?|tyres?|labou?r|scales?|ferry|fahre|reefer|rfr|ulsr|adjustment)\b"
    r"|^(oils?|additives?|additiv|tax|sales tax|services?|parts|misc|miscellaneous goods)$|^oil\b"
)
# Sold by weight, unless a unit says otherwise.
_GAS = re.compile(r"\b(cng|lng|gnv|gnc|gnl|erdgas|metano|natural gas|hydrogen|wasserstoff)\b")
_FUEL = re.compile(
    r"diesel|gaso|gazo|gas ?oil|petrol|benz|bencin|unlead|motorin|essence|sans ?plomb|sin plomo|senza piombo|bleifrei"
    r"|eth?anol|autogas|propane|super|premium|regular|mid.?grade|v.?power|excellium|ultimate|efecta|maxx|nafta|бенз|дизел"
    r"|kraftstoff|carburant|combusti"
    r"|\b(fuel|gas|unl|ulp|ulsd|dsl|derv|dk|lpg|gpl|glp|hvo\d*|gtl|gnr|sp ?9\d|e ?(5|10|15|85)"
    r"|b ?(5|7|10|20|100)|(euro ?)?9[58]|87|89|91|93)\b"
)


def goods_of(descriptions: Iterable[str]) -> Goods:
    """What was bought, going by all that a row says of its product: its class, code and name."""
    texts = [fold(text[:200]) for text in descriptions if text]
    patterns: dict[Goods, re.Pattern[str]] = {"other": _OTHER, "gas": _GAS, "fuel": _FUEL}
    return next((goods for goods, pattern in patterns.items() if any(map(pattern.search, texts))), "unknown")
