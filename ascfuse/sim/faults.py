"""What the machine raises when a kernel breaks a rule. `ascfuse.sim` turns it into a located `Error`."""

from ascfuse.sim.records import Call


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
