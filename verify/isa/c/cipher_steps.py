"""Flattens a cipher's C function into numbered steps. Loops and ifs become jumps, and helpers are expanded in place."""

import itertools
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.isa.c.cipher_expressions import Expressions, Variable, declared_type, literal, pointer_to
from limbsmith.verify.isa.c.lifter import NAME, type_name
from limbsmith.verify.isa.c.program import INT_WIDTHS
from limbsmith.verify.isa.c.source import Syntax
from limbsmith.verify.lifter import MAX_STEPS, UnsupportedError

_ONE = c_ast.Constant("int", "1")
_STEPPING = ("++", "--", "p++", "p--")
_MOST_ELEMENTS = 4096


@dataclass(eq=False)
class Label:
    address: int | None = None


@dataclass(frozen=True)
class Step:
    """`meanings` has one member for each width of int, or just one if the width makes no difference."""

    action: str
    line: int
    meanings: Sequence[Any] = ()
    destination: Label | None = None


@dataclass
class _Function:
    """One expansion of a function. `loops` has where `continue` and `break` go."""

    name: str
    variables: ChainMap[str, Variable]
    result: Variable | None
    end: Label = field(default_factory=Label)
    labels: dict[str, Label] = field(default_factory=dict)
    loops: list[tuple[Label, Label]] = field(default_factory=list)
    locals: list[str] = field(default_factory=list)


def parameters_of(heading: Syntax) -> list[Syntax]:
    parameters = heading.type.args.params if heading.type.args else []
    if not all(isinstance(each, c_ast.Decl) and not each.storage for each in parameters):
        raise UnsupportedError
    return list(parameters)


class Flattened:
    """The steps of one kernel. Its variables get names that no two declarations or expansions share."""

    def __init__(self, kernel: Syntax, helpers: Mapping[str, Syntax], tables: Mapping[str, Variable]) -> None:
        self.steps: list[Step] = []
        # The names of each local array's elements, by their offsets in bytes.
        self.arrays: dict[str, dict[int, str]] = {}
        self.line = kernel.coord.line
        self._kernel, self._helpers, self._tables = kernel, helpers, tables
        self._numbers = itertools.count()
        self._functions: list[_Function] = []

    def flatten(self) -> list[str]:
        """Returns the names of the parameters. After a refusal, `line` says where it was."""
        parameters = [self._new(each) for each in parameters_of(self._kernel.decl)]
        self._emit("enter")
        self._expand(self._kernel, parameters, None)
        self._emit("return")
        return [each.name for each in parameters]

    def _expand(self, definition: Syntax, parameters: Sequence[Variable], result: Variable | None) -> None:
        function = _Function(definition.decl.name, ChainMap({}, dict(self._tables)), result)
        self._functions.append(function)
        for declaration, variable in zip(parameters_of(definition.decl), parameters, strict=True):
            self._name(declaration, variable)
        for statement in definition.body.block_items or ():
            self._statement(statement)
        if any(label.address is None for label in function.labels.values()):
            raise UnsupportedError
        self._mark(function.end)
        self._emit("unset", function.locals)
        self._functions.pop()

    def _emit(self, action: str, meanings: Sequence[Any] = (), destination: Label | None = None) -> None:
        if len(self.steps) > MAX_STEPS:
            raise NotProvedError("instructions", f"it has more than {MAX_STEPS} statements")
        self.steps.append(Step(action, self.line, meanings, destination))

    def _mark(self, label: Label) -> None:
        if label.address is not None:
            raise UnsupportedError
        label.address = len(self.steps)

    def _meanings(self, typed: Callable[[Expressions], Hashable]) -> list[Hashable]:
        variables = self._functions[-1].variables
        return list(dict.fromkeys(typed(Expressions(bits, variables)) for bits in INT_WIDTHS))

    # Statements

    def _statement(self, syntax: Syntax) -> None:
        self.line = syntax.coord.line if syntax and syntax.coord else self.line
        function = self._functions[-1]
        match syntax:
            case None | c_ast.EmptyStatement():
                pass
            case c_ast.Assignment(op="="):
                self._assign(syntax.lvalue, syntax.rvalue)
            case c_ast.Assignment():
                self._assign(syntax.lvalue, c_ast.BinaryOp(syntax.op[:-1], syntax.lvalue, syntax.rvalue))
            case c_ast.UnaryOp() if syntax.op in _STEPPING:
                self._assign(syntax.expr, c_ast.BinaryOp(syntax.op[-1], syntax.expr, _ONE))
            case c_ast.Cast(expr=c_ast.ID()) if type_name(syntax.to_type.type) == "void":
                pass
            case c_ast.Decl():
                self._declare(syntax)
            case c_ast.DeclList():
                for declaration in syntax.decls:
                    self._declare(declaration)
            case c_ast.FuncCall():
                self._call(syntax)
            case c_ast.Compound() | c_ast.For() | c_ast.While() | c_ast.DoWhile():
                function.variables = function.variables.new_child()
                (self._block if isinstance(syntax, c_ast.Compound) else self._loop)(syntax)
                function.variables = function.variables.parents
            case c_ast.If():
                self._choose(syntax)
            case c_ast.Continue() | c_ast.Break() if function.loops:
                self._emit("jump", destination=function.loops[-1][isinstance(syntax, c_ast.Break)])
            case c_ast.Goto():
                self._emit("jump", destination=function.labels.setdefault(syntax.name, Label()))
            # A jump into an inner block would find its variables indeterminate.
            case c_ast.Label() if NAME.fullmatch(syntax.name) and not any(function.variables.maps[:-2]):
                self._mark(function.labels.setdefault(syntax.name, Label()))
                self._statement(syntax.stmt)
            case c_ast.Return() if (syntax.expr is None) == (function.result is None):
                if function.result:
                    self._assign(function.result, syntax.expr)
                self._emit("jump", destination=function.end)
            case _:
                raise UnsupportedError

    def _block(self, block: Syntax) -> None:
        for statement in block.block_items or ():
            self._statement(statement)

    def _choose(self, choice: Syntax) -> None:
        otherwise, end = Label(), Label()
        self._leave_unless(choice.cond, otherwise)
        self._statement(choice.iftrue)
        self._emit("jump", destination=end)
        self._mark(otherwise)
        self._statement(choice.iffalse)
        self._mark(end)

    def _loop(self, loop: Syntax) -> None:
        head, again, end = Label(), Label(), Label()
        tests_last, loops = isinstance(loop, c_ast.DoWhile), self._functions[-1].loops
        self._statement(getattr(loop, "init", None))
        self._mark(head)
        if loop.cond and not tests_last:
            self._leave_unless(loop.cond, end)
        loops.append((again, end))
        self._statement(loop.stmt)
        loops.pop()
        self._mark(again)
        self._statement(getattr(loop, "next", None))
        if tests_last:
            self._leave_unless(loop.cond, end)
        self._emit("jump", destination=head)
        self._mark(end)

    def _leave_unless(self, condition: Syntax, destination: Label) -> None:
        """The one side effect that a condition may have is that of `--x`, alone or compared with a constant."""
        self.line = condition.coord.line if condition.coord else self.line
        match condition:
            case c_ast.UnaryOp(op="--", expr=c_ast.ID()):
                self._statement(condition)
                condition = condition.expr
            case c_ast.BinaryOp(op="==" | "!=", left=c_ast.UnaryOp(op="--", expr=c_ast.ID()), right=c_ast.Constant()):
                self._statement(condition.left)
                condition = c_ast.BinaryOp(condition.op, condition.left.expr, condition.right)
        self._emit("leave", self._meanings(lambda each: each.value(c_ast.UnaryOp("!", condition))), destination)

    def _assign(self, place: Syntax | Variable, value: Syntax) -> None:
        # A helper could change what an address is computed from, and C leaves the order open.
        if isinstance(value, c_ast.FuncCall) and isinstance(place, c_ast.ID | Variable):
            value = self._call(value)
        self._emit("assign", self._meanings(lambda each: each.assignment(place, value)))

    def _call(self, call: Syntax) -> Variable | None:
        name = call.name.name if isinstance(call.name, c_ast.ID) else ""
        if name not in self._helpers or any(name == each.name for each in self._functions):
            raise NotProvedError("instructions", "it calls a function that is no helper, or a helper calls itself")
        helper, line = self._helpers[name], self.line
        parameters = [self._new(each) for each in parameters_of(helper.decl)]
        arguments = call.args.exprs if call.args else []
        if len(arguments) != len(parameters) or any(isinstance(each, c_ast.FuncCall) for each in arguments):
            raise UnsupportedError
        for parameter, argument in zip(parameters, arguments, strict=True):
            self._assign(parameter, argument)
        result = None
        if type_name(helper.decl.type.type) != "void":
            result = Variable(f"{name}#{next(self._numbers)}", declared_type(helper.decl.type.type))
            self._emit("unset", [result.name])
        self._expand(helper, parameters, result)
        self.line = line
        return result

    # Variables

    def _new(self, declaration: Syntax) -> Variable:
        if declaration.storage or declaration.funcspec:
            raise UnsupportedError
        name, declared = f"{declaration.name}#{next(self._numbers)}", declaration.type
        if isinstance(declared, c_ast.ArrayDecl):
            # Only in a function's own block, where it outlives every pointer to it.
            if not self._functions or len(self._functions[-1].variables.maps) > 2 or declaration.init:
                raise UnsupportedError
            kind, length = pointer_to(declared.type), literal(declared.dim)
            if length > _MOST_ELEMENTS or declared.dim_quals:
                raise UnsupportedError
            self.arrays[name] = {index * kind.element_bytes: f"{name}[{index}]" for index in range(length)}
            return Variable(name, kind, is_array=True)
        return Variable(name, declared_type(declared))

    def _name(self, declaration: Syntax, variable: Variable) -> None:
        name, variables = declaration.name or "", self._functions[-1].variables
        if name in variables or not NAME.fullmatch(name):
            raise NotProvedError("instructions", f"the name '{name}' is in use, or could be a macro, type or helper")
        variables[name] = variable

    def _declare(self, declaration: Syntax) -> None:
        variable = self._new(declaration)
        names = list(self.arrays[variable.name].values()) if variable.is_array else [variable.name]
        self._functions[-1].locals += names
        if declaration.init:
            self._assign(variable, declaration.init)
        else:
            self._emit("unset", names)
        self._name(declaration, variable)
