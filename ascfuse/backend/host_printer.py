"""Prints the host functions, whose C signatures are in the frames."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.ir import Attribute

from ascfuse.backend.expressions import SUM, Code, negation
from ascfuse.backend.names import RESERVED, Namespace, variable_name
from ascfuse.backend.printer import BodyPrinter, task_of
from ascfuse.dialects.ascendc.arguments import Hole
from ascfuse.dialects.ascendc.ops import CallOp
from ascfuse.dialects.ascendc.types import AddressType
from ascfuse.errors import Error

_KERNEL_MODES = {"aiv_only": "AIV_MODE", "mix_aiv_1_0": "AIV_MODE", "aic_only": "AIC_MODE"}
"""How the CPU debugger runs each task type. The others are MIX_MODE."""

_PARAMETERS = frozenset(("tiling", "inputs", "results", "constants", "workspace", "stream", "dims"))
_BASES = {"InputAddress": "inputs", "ResultAddress": "results"}
_OFFSETS = {"ConstantsAddress": "constants", "WorkspaceAddress": "workspace"}
_HOMES = {"tiling": ("InputDim", "SetField", "Require"), "launch": ("Launch", *_BASES, *_OFFSETS)}
"""The statements that only one host function can hold."""


@dataclass
class HostState:
    """What the host functions of one module have in common."""

    fields: dict[str, str] = field(default_factory=dict)
    """The C name of each field of the tiling struct, in order."""
    errors: dict[str, int] = field(default_factory=dict)
    """The code of each message."""
    names: Namespace = field(default_factory=Namespace)

    def field_name(self, name: str) -> str:
        if name not in self.fields:
            self.fields[name] = self.names.claim(variable_name(name))
        return self.fields[name]


class HostPrinter(BodyPrinter):
    def __init__(
        self, function: func.FuncOp, callees: dict[str, tuple[str, func.FuncOp]], state: HostState, on_cpu: bool = False
    ) -> None:
        """`on_cpu` prints launches for the CPU debugger and the simulator, which cannot read `<<<>>>`."""
        super().__init__(function, callees)
        if function.body.block.args:
            raise Error("a host function has no arguments: it reads the tiling struct", function)
        self.names = Namespace(RESERVED | _PARAMETERS)
        self.state = state
        self.on_cpu = on_cpu
        self.role = function.sym_name.data

    def type_of(self, type: Attribute) -> str:
        return "uint8_t *const" if isinstance(type, AddressType) else super().type_of(type)

    def returns(self, op: func.ReturnOp) -> None:
        values = [self.code(value).text for value in op.operands]
        if self.role == "result_dims":
            for index, value in enumerate(values):
                self.line(f"dims[{index}] = {value};")
        elif self.role == "workspace_size":
            if len(values) != 1:
                raise Error("workspace_size returns one value", op)
            self.line(f"return {values[0]};")
        else:
            super().returns(op)

    def call(self, op: CallOp) -> None:
        if op.CALL.name not in ("Let", "Comment", "GetField", *_HOMES.get(self.role, ())):
            raise Error(f"{op.name} cannot stand in the host's {self.role} function", op)
        super().call(op)

    def statement(self, op: CallOp, name: str) -> None:
        kind, values = op.CALL.name, op.arguments.data.values
        if kind == "Launch":
            self._launch(op)
            return
        arguments = self.arguments(op, values)
        if kind == "InputDim":
            self.define(op, Code(f"input_dims[{arguments[0]}]"), name)
        elif kind == "GetField":
            member = f"tiling->{self.state.field_name(arguments[0])}"
            if self.role == "tiling":  # where fields still change
                self.declare(op.results[0], name or arguments[0], member)
            else:
                self.values[op.results[0]] = Code(member)
        elif kind == "SetField":
            self.line(f"tiling->{self.state.field_name(arguments[0])} = {arguments[1]};")
        elif kind == "Require":
            code = self.state.errors.setdefault(arguments[1], len(self.state.errors) + 1)
            test = self.code(op.operands[0]) if op.operands else Code(arguments[0])
            self.line(f"if ({negation(test).text}) return {code};")
        elif kind in _BASES:
            self.define(op, Code(f"static_cast<uint8_t *>({_BASES[kind]}[{arguments[0]}])"), name)
        elif kind in _OFFSETS:
            offset = self.code(op.operands[0]).within(SUM) if isinstance(values[0], Hole) else arguments[0]
            address = f"static_cast<uint8_t *>({_OFFSETS[kind]})" + f" + {offset}" * (offset != "0")
            self.define(op, Code(address, SUM), name)
        else:
            super().statement(op, name)

    def _launch(self, op: CallOp) -> None:
        callee, (blocks, *arguments) = self.invocation(op, is_entry=True)
        task = task_of(self.callees[str(op.arguments.data.values[0])][1])
        if self.on_cpu:  # Huawei's debugger reads eight bytes of every argument
            arguments = [f"int64_t({x})" if x.lstrip("-").isdigit() else x for x in arguments]
            self.line(f"SetKernelMode(KernelMode::{_KERNEL_MODES.get(task or '', 'MIX_MODE')});")
            self.line(f"ICPU_RUN_KF({', '.join([callee, blocks, *arguments])});")
        else:
            self.line(f"{callee}<<<{blocks}, 0, stream>>>({', '.join(arguments)});")
