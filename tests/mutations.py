"""Seeded damage to bytes, to DER and to the trees that TOML and JSON hold."""

import copy

from sample_keys import element

_PIECES = [
    *(b"\0", b"\xff", b"\x80", b"\x84\xff\xff\xff\xff", b"\xef\xbb\xbf", b"\xff\xfe", b"\r", b"\n", b" ", b"\\u0000"),
    *(b"-", b"^", b"(", b")", b"**", b"0x", b"0", b"9" * 5000, b"[" * 2000, b'"', b"=", b".", b",", b"-----"),
    *("\N{ARABIC-INDIC DIGIT THREE}".encode(), "\N{SUPERSCRIPT TWO}".encode(), "\N{KELVIN SIGN}".encode()),
]
_NUMBERS = [0, 1, 2, 3, 7, 8, 255, 8193, 2**31, 2**64, 2**521 - 1, 2**8192, 2**20000]
_VALUES = [
    *(*_NUMBERS, -1, -(2**64), True, False, 1.5, float("inf"), float("nan"), [], {}, [[]], [1], ["x"], {"x": {}}),
    *("", " ", "x", "\0", "a\nb", "../x", "\0.toml", "x.toml", "-1", "0", "2^8192", "9" * 5000, "p256", "runtime"),
]


def damaged_bytes(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 2, 8, 64])
        elsewhere = rng.randrange(len(content) + 1)
        flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in content[start : start + 1]) + content[start + 1 : end]
        choices = [b"", flipped, rng.choice(_PIECES), content[elsewhere : elsewhere + 16], content[start:end] * 3]
        content[start:end] = rng.choice(choices)
    return bytes(content)


def _members(content):
    """Tags and contents, or None unless the bytes are just that."""
    members = []
    while len(content) >= 2:
        start = 2 + content[1] % 0x80 * (content[1] > 0x80)
        end = start + (int.from_bytes(content[2:start]) if start > 2 else content[1])
        if end > len(content):
            return None
        members.append((content[0], content[start:end]))
        content = content[end:]
    return None if content else members


def damaged_der(rng, content):
    """Changes one element at any depth, and keeps every length right, so that the damage reaches what reads it."""
    members = _members(content)
    if not members:
        return damaged_bytes(rng, content)
    index = rng.randrange(len(members))
    tag, inner = members[index]
    unused_bits = inner[: tag == 3]
    if (tag & 0x20 or tag in (3, 4)) and rng.random() < 0.85:
        changed = [(tag, unused_bits + damaged_der(rng, inner[len(unused_bits) :]))]
    else:
        number = rng.choice([*_NUMBERS, int.from_bytes(inner) + 1, int.from_bytes(inner) // 2])
        contents = [b"", damaged_bytes(rng, inner), number.to_bytes(number.bit_length() // 8 + 1)]
        other_tag = rng.choice([2, 3, 4, 5, 6, 0x30, 0x81, 0xA0, 0xA1])
        choices = [[], [(tag, inner)] * 2, [(other_tag, inner)], [rng.choice(members)]]
        changed = rng.choice(choices + [[(tag, each)] for each in contents])
    members[index : index + 1] = changed
    return b"".join(element(tag, inner) for tag, inner in members)


def _places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _places(value)


def damaged_tree(rng, tree):
    """Drops, renames or replaces one member at any depth."""
    tree = copy.deepcopy(tree)
    places = list(_places(tree))
    (parent, key), (other_parent, other_key) = rng.choice(places), rng.choice(places)
    old, action = parent[key], rng.randrange(8)
    if action == 0:
        del parent[key]
    elif action == 1 and isinstance(parent, dict):
        parent[rng.choice([each for each in _VALUES if isinstance(each, str)])] = parent.pop(key)
    elif action == 2:
        parent[key] = copy.deepcopy(other_parent[other_key])
    elif action < 5 and isinstance(old, str):
        parent[key] = damaged_bytes(rng, old.encode()).decode(errors="replace")
    else:
        parent[key] = rng.choice(_NUMBERS if action < 5 and isinstance(old, int) else _VALUES)
    return tree
