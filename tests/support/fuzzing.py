"""Damaging files at random. SOFTPEDAL_FUZZ=20 tries twenty times as many examples and lives, with fresh seeds."""

import copy
import json
import os

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

LONGER = int(os.environ.get("SOFTPEDAL_FUZZ", "0"))
# A seeded generator spreads the damage evenly, where hypothesis would keep to the first bytes.
RANDOMS = st.integers(0, 2**32).map(np.random.default_rng)
ODD_TEXT = ("", "nan", "inf", "-inf", "1e308", "-1e308", "1e-320", "9" * 30, "9" * 5000, "-1", "0", "²", "٣", '"', "\0")
ODD_TEXT += ("\n", ",", ";", ":", "99:99:99", "0001-01-01T00:00:00+23:59", "9999-12-31 23:59", "time", "<", "[]", "{}")
ODD_VALUES = (None, True, -1, 0, 2**70, 1e308, "", "../x.onnx", "1", [], [[]], [None], {}, {"-1": 1}, {"3": -1})
ANY_JSON = st.recursive(
    st.sampled_from(ODD_VALUES) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def seeded(examples, **more):
    return settings(
        max_examples=examples * (LONGER or 1),
        derandomize=not LONGER,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        # A smaller seed is no simpler.
        phases=[Phase.generate],
        **more,
    )


def pick(random, choices):
    return choices[random.integers(len(choices))]


def spliced(data, random):
    """With a few stretches overwritten, and half of them near the top, where the header is."""
    for _ in range(random.integers(1, 5)):
        at = random.integers(min(len(data), pick(random, (400, len(data)))) + 1)
        elsewhere = data[random.integers(len(data) + 1) :][:80]
        new = pick(random, (pick(random, ODD_TEXT).encode(), random.bytes(1), elsewhere))
        data = data[:at] + new + data[at + pick(random, (0, 1, 2, 5, 40, 4000)) :]
    return data


def overwritten(data, random, most=4):
    """With a few bytes changed. The length stays, so that a binary file gets past its sizes."""
    changed = bytearray(data)
    for at in random.integers(len(data), size=random.integers(1, most + 1)):
        changed[at] = pick(random, (0, 1, 127, 128, 255, random.integers(256), changed[at] ^ 1))
    return bytes(changed)


def with_odd_values(text, random, odd=()):
    """The JSON with a few values changed, taken from elsewhere in it, removed or doubled."""
    tree = json.loads(text)

    def some_place():
        holder, key, node = None, None, tree
        while isinstance(node, dict | list) and node and (holder is None or random.random() < 0.85):
            holder, key = node, pick(random, list(node) if isinstance(node, dict) else range(len(node)))
            node = holder[key]
        return holder, key, copy.deepcopy(node)

    for _ in range(pick(random, (1, 1, 2, 3))):
        (holder, key, value), how = some_place(), random.random()
        if how < 0.1 and len(holder) > 1:
            del holder[key]
        elif how < 0.2 and isinstance(holder, list):
            holder.append(value)
        else:
            choices = pick(random, (ODD_VALUES, ODD_TEXT, odd or ODD_VALUES, [some_place()[2]]))
            holder[key] = copy.deepcopy(pick(random, choices))
    return json.dumps(tree).encode()


def damaged_json(text, random, odd=()):
    return spliced(text, random) if random.random() < 0.25 else with_odd_values(text, random, odd)
