"""Names on which the C# generator and its verifier agree."""

from limbsmith.targets.contract import MODULUS, Contract

_KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default delegate do double
    else enum event explicit extern false finally fixed float for foreach goto if implicit in int interface internal is
    lock long namespace new null object operator out override params private protected public readonly ref return sbyte
    sealed short sizeof stackalloc static string struct switch this throw true try typeof uint ulong unchecked unsafe
    ushort using virtual void volatile while
"""
KEYWORDS = frozenset(_KEYWORDS.split())
# The class of the kernels, and every type that they or Limb.cs name. A nearer one of that name would take its place.
KERNEL_TYPES = (
    *("Kernels", "Limb", "Span", "Unsafe", "Bmi2", "ArmBase", "MethodImplOptions"),
    *("MethodImpl", "MethodImplAttribute", "SkipLocalsInit", "SkipLocalsInitAttribute"),
)


def constants_class(symbol: str) -> str:
    return f"{symbol}_Constants"


def kernel_constants(contract: Contract) -> dict[str, int | list[int]]:
    """What a C header would tell the kernel's callers. A list is of limbs."""

    def limbs(value: int) -> list[int]:
        return [(value >> contract.limb_bits * index) % (1 << contract.limb_bits) for index in range(contract.limbs)]

    constants: dict[str, int | list[int]] = {
        "LimbBits": contract.limb_bits,
        "Limbs": contract.limbs,
        "RBits": contract.r_bits,
    }
    if contract.modulus:
        constants |= {"Modulus": limbs(contract.modulus), "RSquared": limbs(pow(4, contract.r_bits, contract.modulus))}
    elif contract.runtime_modulus:
        constants["ModulusLimbs"] = contract.arrays[MODULUS]
    return constants
