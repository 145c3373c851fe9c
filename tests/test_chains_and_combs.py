import itertools
import random

import pytest

from limbsmith.generator.chains import addition_chain
from limbsmith.generator.curve_model import model_of
from limbsmith.generator.tables import Comb, comb_entries, is_safe, safe_combs
from limbsmith.targets.curve import curve_names, find_curve
from limbsmith.targets.points import multiply


def exponent_of(chain):
    exponent, kept = 1, {0: 1}
    for squarings, places in zip(chain.code[::2], chain.code[1::2], strict=True):
        factor, place = divmod(places, 16)
        if squarings == 0 and factor == 15:
            return exponent
        exponent = kept[factor] if squarings == 255 else (exponent << squarings) + (factor != 15 and kept[factor])
        if place != 15:
            assert place < chain.kept
            kept[place] = exponent
    raise AssertionError("the chain has no end")


def test_a_chain_reaches_its_exponent():
    rng = random.Random(4)
    sparse = [1 << 519, 1 << 254, 1 << 255, (1 << 1024) - 3, (1 << 600) + 1]
    for exponent in (*range(1, 300), *(rng.getrandbits(300) + 1 for _ in range(10)), *sparse):
        assert exponent_of(addition_chain(exponent)) == exponent


@pytest.mark.parametrize("prime", [2**255 - 19, find_curve("p256").p, 2**521 - 1])
def test_a_sparse_prime_takes_few_products(prime):
    chain = addition_chain(prime - 2)
    assert chain.products <= 14
    assert chain.squarings < prime.bit_length()


def meets_its_entry(comb, order):
    """Whether any choice of signs makes a sum equal or opposite to its entry before the last addition."""
    for signs in itertools.product((1, -1), repeat=comb.teeth * comb.columns):
        total, to_come = 0, None
        for column, doublings in list(comb.visits())[:-1]:
            total, to_come = total << (to_come != doublings), doublings
            entry = sum(signs[at] << at - doublings for at in range(column, len(signs), comb.columns))
            if 0 in ((total + entry) % order, (total - entry) % order):
                return True
            total += entry
    return False


def test_a_comb_is_called_safe_just_when_no_signs_collide():
    verdicts = set()
    for order, teeth, span in itertools.product((67, 71, 83, 101, 127), (2, 3, 4), (1, 2)):
        comb = Comb(order.bit_length(), teeth, span)
        assert is_safe(comb, order) != meets_its_entry(comb, order), (order, comb)
        verdicts.add(is_safe(comb, order))
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", curve_names())
def test_every_curve_has_a_small_comb_and_a_large_one(name):
    teeth = {comb.teeth for comb in safe_combs(find_curve(name).n)}
    assert min(teeth) <= 3
    assert max(teeth) == 8


def test_a_combs_entries_are_the_signed_sums_of_its_rows():
    curve, comb = find_curve("p192"), Comb(192, 3, 32)
    multiples = [
        (1 << 128) + (1 if index & 2 else -1) * (1 << 64) + (1 if index & 1 else -1) << 32 * block
        for block in range(2)
        for index in range(4)
    ]
    assert comb_entries(curve, comb) == [multiply(curve, each, curve.generator) for each in multiples]


def test_brainpool_doubles_on_a_twist_where_a_is_minus_three():
    model = model_of(find_curve("brainpoolP256r1"))
    assert (model.doubling, model.twist != 1) == ("double-a3", True)
    assert model_of(find_curve("secp256k1")).doubling == "double-a0"
