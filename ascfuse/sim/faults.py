"""What the machine raises when a kernel breaks a rule. `ascfuse.sim` turns it into a located `Error`."""

from ascfuse.sim.records import Call, Space


class Fault(Exception):
    """A broken rule, and the line of the kernel file that broke it, or 0 if there is none."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


def fault(call: Call, message: str) -> Fault:
    return Fault(f"{call.name}: {message}", call.line)


def require(call: Call, condition: object, message: str) -> None:
    if not condition:
        raise fault(call, message)


def require_aligned(call: Call, operand: int, alignment: int) -> None:
    address, space = call.operands[operand].address, call.operands[operand].space
    if address % alignment:
        raise fault(call, f"{role(operand)} is at {space.name} address {address}, not aligned to {alignment} bytes")


def require_range(call: Call, name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise fault(call, f"{name} is {value}, outside {least} to {most}")


def require_spaces(call: Call, *allowed: tuple[Space, ...]) -> None:
    spaces = tuple(operand.space for operand in call.operands)
    require(call, spaces in allowed, f"the chip has no such call on {', '.join(space.name for space in spaces)}")


def role(operand: int) -> str:
    return f"source {operand - 1}" if operand else "the destination"
