"""C# kernels are proved from their text, faults in that text are not, and the lifter reads C# as the compilers do."""

import dataclasses
import functools
import math
import random
from pathlib import Path

import pytest
from support import P256, ROOT, read_report, run

from limbsmith import api
from limbsmith.generator.field import FieldRequest, field_kernels
from limbsmith.generator.inversion import plan_divsteps
from limbsmith.generator.kernel import generate, plan_kernel
from limbsmith.generator.lookup import lookup_kernel
from limbsmith.pipeline.dotnet.kernels import kernel_files
from limbsmith.targets.contract import Contract
from limbsmith.targets.techniques import Techniques
from limbsmith.verify.emulator import EmulationError
from limbsmith.verify.families import family_for
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import LOGIC
from limbsmith.verify.image import Image
from limbsmith.verify.isa.csharp import runtimes
from limbsmith.verify.kernel import prove_kernel

TARGET = api.load_target("dotnet")
FAMILY = family_for(TARGET)
PRIMITIVES = (ROOT / "runtime/dotnet/Limb.cs").read_text()
P127 = 2**127 - 1

ADD = """ulong t, x;
x = Limb.Add(a[0], b[0], out t);
output[0] = x;
x = Limb.Add(a[1], b[1], t, out t);
output[1] = x;
return (uint)t;"""
MUL = """ulong t;
t = (ulong)a[0] * b[0];
output[0] = (uint)t;
output[1] = (uint)(t >> 32);"""
CONTRACTS = {ADD: Contract("k", "add", 128, 64), MUL: Contract("k", "mul", 32, 32)}


def source(contract, body, array="{}*"):
    array = array.format("ulong" if contract.limb_bits == 64 else "uint")
    returns = "void" if contract.kind.returns == "void" else "uint"
    return f"""{"using System;" * ("Span" in array)}
namespace Limbsmith {{ static unsafe partial class Kernels {{
public static {returns} {contract.symbol}({array} output, {array} a, {array} b) {{ unchecked {{
{body}
}} }} }} }}
"""


def unbuilt(contracts, files):
    """Enough of an image for a proof, without a compiler."""
    kernels = {contract.symbol: contract for contract in contracts}
    sources = {"Limb.cs": PRIMITIVES} | files
    return Image(Path(), [], dict.fromkeys(kernels, (0, 0)), {}, 0, 0, kernels=kernels, sources=sources)


def built(folder, contracts, files):
    for name, text in ({"Limb.cs": PRIMITIVES} | files).items():
        (folder / name).write_text(text)
    image = FAMILY.toolchain.link(sorted(folder.glob("*.cs")), folder / "image", "")
    return dataclasses.replace(image, kernels={contract.symbol: contract for contract in contracts})


def failures(contract, image):
    verdict, _ = prove_kernel(contract, TARGET, image)
    assert verdict.proved != bool(verdict.failures)
    return " ".join(map(str, verdict.failures))


def failures_of(body, old="", new="", **others):
    contract = CONTRACTS[body]
    text = source(contract, body)
    assert old in text
    files = {"k.cs": text.replace(old, new, 1)} | {f"{name}.cs": text for name, text in others.items()}
    return failures(contract, unbuilt([contract], files))


@functools.cache
def every_kind():
    kernels = field_kernels(FieldRequest("f", 2**130 - 5, {"double": "double-a3"}, "fast"), TARGET)
    kernels += [lookup_kernel("look", 4, 2, TARGET), *plan_divsteps("ring", 2**61 - 1, 61, 0, TARGET).kernels]
    wanted = [(Contract(f"k_{name}", name, 128, 64), {}) for name in ("sub", "select", "compare")]
    wanted += [(Contract("halves", "mul", 512, 64), {"unroll": 256, "karatsuba_depth": 1})]
    wanted += [(Contract("narrow", "modmul", 127, 32, P127), {"limb_bits": 32})]
    for contract, options in wanted:
        contract, parameters = plan_kernel(contract, TARGET, api.Parameters(**options))
        kernels.append(generate(contract, TARGET, parameters))
    return kernels


@pytest.mark.parametrize(("pointers", "stackalloc"), [(True, True), (True, False), (False, True), (False, False)])
def test_every_kind_of_kernel_is_proved(pointers, stackalloc):
    kernels = every_kind()
    if pointers != stackalloc:
        kernels = [kernel for kernel in kernels if kernel.helpers]
    assert any(kernel.helpers for kernel in kernels)
    files = kernel_files(kernels, "Acme.Keys", Techniques(pointers, stackalloc, pointers), "a test")
    image = unbuilt([kernel.contract for kernel in kernels], files)
    assert {symbol: found for symbol, each in image.kernels.items() if (found := failures(each, image))} == {}


@pytest.mark.parametrize("body", CONTRACTS, ids=["add", "mul"])
def test_the_kernels_that_faults_are_planted_in_are_right(body):
    harmless = (
        "/// <summary>Uses a Span.</summary>\nclass Spanner { void F() => Kernels.k(new Span<byte>(), Unsafe.X); }"
    )
    assert failures_of(body, "ulong t", "/* return; */ // return;\r\nulong t", Other=harmless) == ""


@pytest.mark.parametrize(
    ("body", "old", "new", "expected"),
    [
        (ADD, "b[1], t,", "b[1],", "value check"),
        (ADD, "Limb.Add(a[0]", "Limb.Subtract(a[0]", "value check"),
        (ADD, "x = Limb.Add(a[1], b[1], t, out t)", "t = Limb.Add(a[1], b[1], t, out t)", "value check"),
        (ADD, "output[1] = x;", "", "value check"),
        (MUL, "(ulong)a[0]", "a[0]", "value check"),
        (MUL, "(ulong)a[0]", "(ulong)(int)a[0]", "value check"),
        (MUL, "(uint)(t >> 32)", "(uint)t >> 32", "value check"),
        (ADD, "output[0] = x;", "if (t != 0) output[0] = x;", "timing check"),
        (ADD, "(uint)t", "t > 0 ? 1U : 0U", "timing check"),
        (ADD, "a[1]", "a[t]", "timing check"),
        (ADD, "(uint)t", "(uint)t << (int)x", "timing check"),
        (ADD, "a[1]", "a[2]", "memory check: index 2"),
        (ADD, "output[0]", "output[-1]", "memory check: index -1"),
        (ADD, "return", "b[0] = x; return", "memory check: the input b"),
        (ADD, "return", "ulong* p = stackalloc ulong[2]; p[2] = x; return", "memory check: index 2"),
        (ADD, "return", "ulong* p = stackalloc ulong[2]; x = p[1]; return", "read before it is set"),
        (ADD, "return", "x = a[0]; return", "overlap check"),
        (ADD, "ulong* b", "uint* b", "abi check"),
        (ADD, "return", "k(output, a, b); return", "has not been proved"),
        (ADD, "b[1], t,", "b[1], Limb.Add(t, 0, out x),", "instructions check"),
        (ADD, "Limb.Add(a[0]", "Math.Add(a[0]", "instructions check"),
        (ADD, "unchecked", "checked", "does not accept 'checked'"),
        (ADD, "output[0] = x;", "\n#if !NET\noutput[0] = x;\n#endif\n", "a preprocessor directive"),
        (ADD, "output[0] = x;", "// \u2028 x = 0;\noutput[0] = x;", "U+2028"),
        (ADD, "output[0] = x;", "// \x85 x = 0;\noutput[0] = x;", "U+0085"),
        (ADD, "output[0] = x;", "// \r x = 0;\noutput[0] = x;", "value check"),
        (ADD, "output[0] = x;", "// /*\n x = 0; // */\noutput[0] = x;", "value check"),
        (ADD, "output[0] = x;", "\\u0078 = 0; output[0] = x;", "an escape"),
        (ADD, "output[0] = x;", "output[0] = x--- 0;", "does not accept '--'"),
        (ADD, "output[0] = x;", "output[0] = x + 0e0;", "does not accept '0e0'"),
        (ADD, "\nnamespace", "using Limb = Other;\nnamespace", "may import only"),
        (ADD, "namespace Limbsmith", "namespace Limbsmith.Inner", "not in the namespace"),
        (ADD, "public static", "static Kernels() { } public static", "does not accept 'Kernels'"),
        (ADD, "public static", "static void other() { } public static", "which is no helper"),
        (ADD, "} } } }", "} } } class Limb { } }", "does not accept 'class'"),
        (ADD, "} } } }", "} } } } class Extra { }", "does not accept 'class'"),
        (ADD, "(uint)t", "(" * 2000 + "t" + ")" * 2000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_a_planted_fault_is_not_proved(body, old, new, expected):
    assert expected in failures_of(body, old, new)


def test_any_edit_to_the_code_of_the_primitives_is_refused():
    lines = PRIMITIVES.splitlines(keepends=True)
    for position, line in enumerate(lines):
        found = failures_of(ADD, Limb="".join(lines[:position] + lines[position + 1 :]))
        assert ("Limb.cs is not a version" in found) == (line.strip() != "" and not line.strip().startswith("//"))
    # Where #if skips it, this is no comment.
    assert "not a version" in failures_of(ADD, Limb=PRIMITIVES.replace("#else", "/*\n#else\n*/\n#else", 1))


@pytest.mark.parametrize(
    "text",
    [
        "static partial class Kernels { static class Limb { } }",
        "static partial class /* */ // \n @Kernels { }",
        "static partial class K\\u0065r\u200dnels { }",
        "static partial class\n#if NET\nKernels\n#else\nOther\n#endif\n{ }",
        "ref struct Span<T> { }",
        "namespace Limbsmith.Bmi2 { }",
        "delegate void Unsafe();",
        "global using Unsafe = Other;",
    ],
)
def test_no_other_file_may_take_a_name_that_kernels_use(text):
    assert "may change the meaning of a name that kernels use at Other.cs:1" in failures_of(ADD, Other=text)


def random_expression(rng, depth):
    if depth == 0:
        constant = rng.choice(
            ["1", "7U", "0xffffffff", "0x7fffffff", "0x80000000", "0xffffffffffffffff", "3L", "255UL"]
        )
        word = f"{rng.choice('ab')}[{rng.randrange(2)}]"
        return rng.choice([constant, "five", word, f"({rng.choice(['uint', 'int', 'long', 'byte'])}){word}"])
    x, y = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    cast = rng.choice(["uint", "int", "long", "ulong", "ushort"])
    shift = f"({x} {rng.choice(['<<', '>>', '>>'])} {rng.choice([1, 31, 32, 40, 63, 64])})"
    binary = f"{x} {rng.choice('+-*&^')} {y}"
    return rng.choice([f"({cast})({x})", f"~({x})", f"(-({x}))", shift, shift, f"({binary})", f"({binary})", binary])


def lifted(contract, text):
    program = FAMILY.program(contract, TARGET, unbuilt([contract], {f"{contract.symbol}.cs": text}))
    (lifter,) = program.lifters(contract)
    lifter.run(program.entry)
    return lifter


def simulated(meaning, inputs):
    values = {
        wire: word for name, words in inputs.items() for wire, word in zip(meaning.inputs[name], words, strict=False)
    }
    for node in meaning.graph.nodes:
        terms = [coefficient * math.prod(map(values.get, wires)) for coefficient, wires in node.terms]
        if node.operation in LOGIC:
            values[node.low] = LOGIC[node.operation](*terms)
        else:
            high, values[node.low] = divmod(sum(terms), 1 << node.low.bits)
            values[node.high] = node.high_sign * high
    return [values.get(word, word) for word in meaning.output]


@pytest.fixture(scope="module")
def specimens(tmp_path_factory):
    """One image of methods that are only run: random expressions, and faults that only some runtimes show."""
    rng, contract, expressions = random.Random(7), Contract("mixed", "mul", 64 * 128, 64), []
    small = dataclasses.replace(contract, bits=128)
    while len(expressions) < contract.arrays["out"]:
        expression = f"(ulong)({random_expression(rng, 3)})"
        try:
            lifted(small, source(small, f"int five = 5; output[0] = {expression};"))
        except NotProvedError:
            continue
        expressions.append(expression)
    body = "int five = 5;" + "\n".join(f"output[{index}] = {each};" for index, each in enumerate(expressions))
    faults = {
        "overruns": ("output[2] = 0;", "{}*"),
        "throws": ("output[2] = 0;", "Span<{}>"),
        "ends": ("System.Environment.Exit(1);", "{}*"),
        "differs": ("#if NET\noutput[0] = System.Runtime.Intrinsics.X86.Sse2.IsSupported ? 1U : 0U;\n#endif", "{}*"),
    }
    contracts = [contract, *(Contract(name, "mul", 64, 64) for name in faults)]
    files = {f"{each.symbol}.cs": source(each, *faults.get(each.symbol, [body])) for each in contracts}
    return built(tmp_path_factory.mktemp("specimens"), contracts, files), expressions


def test_the_lifter_agrees_with_the_compilers_on_random_expressions(specimens):
    (image, expressions), rng = specimens, random.Random(8)
    contract = image.kernels["mixed"]
    meaning = lifted(contract, image.sources["mixed.cs"]).lifted()
    for _ in range(24):
        choices = [0, 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1, *(rng.getrandbits(64) for _ in range(6))]
        inputs = {name: rng.choices(choices, k=2) for name in "ab"}
        out = bytearray(8 * len(expressions))
        arrays = (bytearray(contract.pack(low | high << 64, contract.limbs)) for low, high in inputs.values())
        FAMILY.emulator(image, TARGET).call("mixed", out, *arrays)
        found = [int.from_bytes(out[start : start + 8], "little") for start in range(0, len(out), 8)]
        assert list(zip(expressions, found, strict=True)) == list(
            zip(expressions, simulated(meaning, inputs), strict=True)
        )


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("overruns", "wrote outside"),
        ("differs", "is not the one on"),
        ("throws", "IndexOutOfRange"),
        ("ends", "crashed"),
    ],
)
def test_the_emulator_reports_a_fault(specimens, symbol, expected):
    if symbol == "differs" and not runtimes.find_dotnet():
        pytest.skip("the .NET SDK is absent")
    with pytest.raises(EmulationError, match=expected):
        FAMILY.emulator(specimens[0], TARGET).call(symbol, bytearray(16), bytearray(8), bytearray(8))


@pytest.fixture
def only_mono(monkeypatch):
    if not runtimes.find_mono():
        pytest.skip("Mono is absent")
    monkeypatch.setattr(runtimes, "find_dotnet", lambda: None)


def test_a_folder_holds_several_kernels_and_is_verified_as_it_stands(tmp_path, only_mono):
    common = "--target", "dotnet", "-o", tmp_path
    assert run("kernel", "add", "--bits", 128, "--name", "sum", "--techniques", "none", *common).status == 0
    made = run("kernel", "modadd", "--modulus", "p256", "--name", "k", *common)
    assert made.status == 0
    assert "Nothing was compiled or run on .NET" in made.out
    assert {path.name for path in tmp_path.iterdir()} == {"k.cs", "sum.cs", "Limb.cs", "report.json", "report.html"}
    report, text = read_report(tmp_path), (tmp_path / "k.cs").read_text()
    assert [(each["proved"], each["checks"]["emulation"]) for each in report["kernels"]] == [(True, "tested")] * 2
    assert "JIT are trusted" in report["assumed"][0]
    assert "--techniques none" in report["kernels"][1]["command"]
    assert "Span<ulong> output" in (tmp_path / "sum.cs").read_text()
    assert f"{P256 % 2**64:#x}, {P256 >> 64 & 2**64 - 1:#x}" in text
    assert run("verify", tmp_path).status == 0

    (tmp_path / "k.cs").write_text(text.replace("Limbs = 4", "Limbs = 3").replace("b[3]", "b[2]"))
    checked = run("verify", tmp_path)
    assert checked.status == 1
    assert "are not those of its contract" in checked.out + checked.error
    assert "Failing input" in checked.out + checked.error


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["kernel", "mul", "--target", "dotnet", "--name", "fixed"], "reserved in C#"),
        (["kernel", "mul", "--target", "dotnet", "--techniques", "pointer"], "pointers"),
        (["kernel", "mul", "--target", "c", "--techniques", "none"], "is for the target dotnet"),
        (["tune", "mul", "--target", "dotnet"], "cannot time kernels for dotnet"),
    ],
)
def test_a_bad_request_is_refused(tmp_path, words, expected):
    outcome = run(*words, "--bits", 64, "-o", tmp_path)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert expected in outcome.error


def test_without_a_runtime_it_says_what_to_install(tmp_path, monkeypatch):
    for finder in ("find_dotnet", "find_mono"):
        monkeypatch.setattr(runtimes, finder, lambda: None)
    outcome = run("kernel", "mul", "--target", "dotnet", "--bits", 64, "-o", tmp_path)
    assert outcome.status == 3
    assert "mono-mcs" in outcome.error
