"""The subset of C# that kernels are written in."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

POINTER, SPAN = "*", "Span"


class TypeName(NamedTuple):
    """`holder` is empty for a plain number."""

    element: str
    holder: str = ""

    def __str__(self) -> str:
        return f"{self.holder}<{self.element}>" if self.holder == SPAN else "".join(self)


@dataclass(slots=True)
class Name:
    text: str


@dataclass(slots=True)
class Literal:
    number: int
    suffix: str


@dataclass(slots=True)
class Cast:
    type: str
    operand: "Expression"


@dataclass(slots=True)
class Unary:
    operator: str
    operand: "Expression"


@dataclass(slots=True)
class Binary:
    operator: str
    left: "Expression"
    right: "Expression"


@dataclass(slots=True)
class Element:
    array: str
    index: "Expression"


@dataclass(slots=True)
class Call:
    """`owner` is what stands before the dot, if there is one."""

    owner: str | None
    method: str
    arguments: list["Expression"]


@dataclass(slots=True)
class Out:
    """A variable as an `out` argument."""

    name: str


@dataclass(slots=True)
class Allocation:
    """On the stack or the heap. Either lasts until the method returns, and is taken to hold nothing."""

    element: str
    length: "Expression"


Expression: TypeAlias = Name | Literal | Cast | Unary | Binary | Element | Call | Out | Allocation


@dataclass(slots=True)
class Heading:
    name: str
    returns: str
    parameters: list[tuple[TypeName, str]]


@dataclass(slots=True)
class Declaration:
    type: TypeName
    name: str
    value: Expression | None


@dataclass(slots=True)
class Assignment:
    """`operator` is that of a compound assignment, or empty."""

    place: Name | Element
    operator: str
    value: Expression


@dataclass(slots=True)
class Return:
    value: Expression | None


Statement: TypeAlias = Heading | Declaration | Assignment | Call | Return
