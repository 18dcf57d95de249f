"""Flags between cores, and barriers across them. Times are in cycles."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from ascfuse.sim.records import Call, Core, Kind
from ascfuse.sim.signals import Party
from ascfuse.target.chips import Chip

BARRIER = -1
"""Stands for `SyncAll` among the ids of flags."""


class Signals:
    """A round of a flag ends when all its senders have set it, and then reaches its receivers after a delay."""

    def __init__(self, chip: Chip, cores: Sequence[Core]) -> None:
        self.chip, self.cores = chip, cores
        self.sent: Counter[tuple[Core, int, int]] = Counter()
        self.rounds: defaultdict[tuple[Core, int, int, int], list[float]] = defaultdict(list)
        self.arrivals: defaultdict[tuple[Core, int], deque[float]] = defaultdict(deque)
        self.woken: list[Core] = []
        """The cores that a flag has reached since the scheduler last looked."""
        self.barriers = 0

    def send(self, core: Core, call: Call, time: float) -> None:
        flag, party = _flag(call), Party.of(core, call)
        senders, receivers = ([self.cores[number] for number in end] for end in party.ends(self.cores))
        mode = party.mode
        kind = -1 if party.cube is None else mode
        self.sent[core, flag, kind] += 1
        times = self.rounds[senders[0], flag, kind, self.sent[core, flag, kind]]
        times.append(time)
        if len(times) == len(senders):
            delay = self.chip.cross_core_flag_cycles if mode else self.chip.barrier_us * self.chip.clock_mhz
            for receiver in receivers:
                self.arrivals[receiver, flag].append(max(times) + delay)
            self.woken += receivers
            self.barriers += mode == 0

    def receive(self, core: Core, call: Call) -> float | None:
        """When the flag that `call` waits for arrives, or None if it has not been sent yet."""
        arrivals = self.arrivals[core, _flag(call)]
        return arrivals.popleft() if arrivals else None


def _flag(call: Call) -> int:
    return BARRIER if call.kind == Kind.SYNC_ALL else call.fields["id"]
