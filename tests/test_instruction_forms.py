"""Every instruction that the verifier gives a meaning, against an emulator. tests/forms says how to add a form."""

import functools
import random

import pytest
from forms import avr, thumb, x86
from forms.bench import STATES_PER_FORM, Bench
from forms.lifters import Arithmetic, General
from forms.machines import Cipher

from limbsmith.verify.isa.x86 import cipher_lanes, processors
from limbsmith.verify.kernel import collector_paused

CORES = {
    "avr": avr.core("atmega128"),
    "armv6-m": thumb.core("cortex-m0", wide=False),
    "armv7e-m": thumb.core("cortex-m4", wide=True),
    "i386": x86.core("i386", wide=False),
    "x86-64": x86.core("x86-64", wide=True),
}
SUBJECTS = {"arithmetic": Arithmetic, "general": General, "cipher": Cipher}
# These have every instruction that has a handler.
FULLEST = ["avr", "armv7e-m", "x86-64"]
DO_NOTHING = {"nop", "endbr32", "endbr64"}


@pytest.fixture(scope="module")
def bench(request, tmp_path_factory):
    bench = Bench(CORES[request.param], tmp_path_factory.mktemp("forms"))
    with bench.emulator:
        yield bench


@functools.cache
def held(bench, kind):
    """The subject, and its result for each form."""
    subject, core = SUBJECTS[kind](bench), bench.core
    with collector_paused():
        return subject, {form: subject.hold(form) for form in dict.fromkeys([*core.data_forms, *core.other_forms])}


def assert_agree(results):
    if found := [result.disagreements[0] for result in results if result.disagreements]:
        pytest.fail("\n".join(found), pytrace=False)


def without_a_form(subject, results):
    handlers = subject.handlers
    if subject.bench.core.vectors and isinstance(subject, Cipher):
        tables = cipher_lanes.UNARY, cipher_lanes.BINARY, cipher_lanes.SHIFTS, cipher_lanes.PICKS
        handlers |= {prefix + name for table in tables for name in table for prefix in ("", "v")}
    return sorted(handlers.difference(*(result.used for result in results.values())))


def is_caught(subject, results, handler, method):
    subject.planted[handler] = method
    try:
        return any(subject.hold(form).disagreements for form, result in results.items() if handler in result.used)
    finally:
        subject.planted.clear()


def on_cores(names):
    return lambda test: pytest.mark.parametrize("kind", SUBJECTS)(
        pytest.mark.parametrize("bench", names, indirect=True, scope="module")(test)
    )


# Each test takes the cores in this order, so that pytest builds a bench once.
every_core, fullest_cores = on_cores([*FULLEST, "armv6-m", "i386"]), on_cores(FULLEST)


@every_core
def test_a_form_is_refused_or_means_what_the_emulator_does(bench, kind):
    _, results = held(bench, kind)
    assert sum(bool(result.used) for result in results.values()) > 100
    assert_agree(results.values())


@every_core
def test_unknown_instructions_and_prefixes_fail_the_proof(bench, kind):
    subject, _ = held(bench, kind)
    assert [form for form in bench.core.refused if subject.accepts(form)] == []


@fullest_cores
def test_every_handler_has_a_form(bench, kind, monkeypatch):
    subject, results = held(bench, kind)
    assert without_a_form(subject, results) == []
    monkeypatch.setattr(subject.kind, "op_novel", lambda _: None, raising=False)
    assert without_a_form(subject, results) == ["novel"]


@fullest_cores
def test_any_handler_is_caught_if_it_does_nothing(bench, kind):
    subject, results = held(bench, kind)
    handlers = sorted(subject.handlers - DO_NOTHING)
    assert [name for name in handlers if not is_caught(subject, results, name, None)] == []


@fullest_cores
def test_an_instruction_is_caught_with_the_meaning_of_its_neighbour(bench, kind):
    """Each pair differs only in a flag, an operand or a few bits."""
    subject, results = held(bench, kind)
    mistakes = {
        "avr": {
            "adc": subject.kind.op_add,
            "cpc": getattr(subject.kind, "op_cp", None),
            "asr": getattr(subject.kind, "op_lsr", None),
            "dec": lambda self, target: self.op_subi(target, "1"),
            "ld": lambda self, target, address: self.op_ldd(target, address.rstrip("+")),
        },
        "thumb": {
            "adc": subject.kind.op_add,
            "eor": lambda self, *operands: subject.kind.op_eor(self, *operands[:3]),
            "ldr": lambda self, target, address, after=None: subject.kind.op_ldr(self, target, address),
            "stm": lambda self, base, listing: subject.kind.op_stm(self, base.rstrip("!"), listing),
        },
        "x86": {
            "dec": lambda self, target: self.op_sub(target, "1"),
            "not": lambda self, target: self.op_xor(target, "-1"),
            "sar": getattr(subject.kind, "op_shr", None),
        },
    }[bench.target.isa]
    assert [name for name, method in mistakes.items() if not is_caught(subject, results, name, method)] == []


@pytest.mark.parametrize("bench", FULLEST, indirect=True, scope="module")
def test_random_sequences_of_forms_agree(bench, tmp_path):
    """A lifter remembers ranges and cuts from one instruction to the next."""
    rng, sequences = random.Random(0), {}
    for kind in SUBJECTS:
        _, results = held(bench, kind)
        forms = [form for form in bench.core.data_forms if not results[form].refusals]
        sequences[kind] = ["; ".join(rng.choices(forms, k=6)) for _ in range(5 * STATES_PER_FORM)]
    own = Bench(bench.core, tmp_path, [form for forms in sequences.values() for form in forms])
    with own.emulator:
        for kind, forms in sequences.items():
            outcomes = list(map(SUBJECTS[kind](own).hold, forms))
            assert 2 * sum(bool(outcome.used) for outcome in outcomes) > len(forms)
            assert_agree(outcomes)


def test_return_addresses_of_three_bytes_agree(tmp_path):
    forms = [form for form in avr.control_forms() if "call" in form]
    own = Bench(avr.core("atmega2560"), tmp_path, forms)
    with own.emulator:
        outcomes = [subject(own).hold(form) for subject in SUBJECTS.values() for form in forms]
    assert all(outcome.used for outcome in outcomes)
    assert_agree(outcomes)


def test_what_qemu_gets_wrong_agrees_with_the_host(tmp_path):
    def host(image, target):
        return processors.processor_with(("avx2", "adx", "vaes"), target, image) or pytest.skip("the host lacks VAES")

    own = Bench(CORES["x86-64"], tmp_path, x86.ON_HOST, host)
    with own.emulator:
        subjects = [subject(own) for subject in SUBJECTS.values()]
        outcomes = [[subject.hold(form) for subject in subjects] for form in own.forms]
    assert all(any(outcome.used for outcome in each) for each in outcomes)
    assert_agree(outcome for each in outcomes for outcome in each)
