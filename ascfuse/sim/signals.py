"""Flags and barriers between cores: who waits for whom."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from ascfuse.sim.faults import fault, require
from ascfuse.sim.records import Call, Core, Kind

MAX_COUNT = 15
"""What the counter of a flag holds."""

CUBE_VECTOR_MODE = 2
"""In this mode a flag goes to the group's cores of the other kind. In the others it returns to those who set it."""

_SYNC_ALL_ID = 14


class Party(NamedTuple):
    """The cores that set a flag together."""

    cube: bool | None
    """Their kind, or None for both."""
    group: int | None
    """Their group, or None for all."""
    mode: int

    @staticmethod
    def of(core: Core, call: Call) -> "Party":
        mode = call.fields.get("mode", 0)
        everyone = call.kind == Kind.SYNC_ALL and not call.fields["aivOnly"]
        return Party(None if everyone else core.cube, core.group if mode else None, mode)

    def ends(self, cores: Sequence[Core]) -> tuple[list[int], list[int]]:
        """The numbers of the cores that must set the flag, and of those whose counters then rise."""
        members = [number for number, core in enumerate(cores) if self.group in (None, core.group)]
        senders = [number for number in members if self.cube in (None, cores[number].cube)]
        return senders, [x for x in members if x not in senders] if self.mode == CUBE_VECTOR_MODE else senders


class Event(NamedTuple):
    """A step of a core, by their numbers in the launch."""

    core: int
    position: int


class Wait(NamedTuple):
    """A wait that has ended, and the sets that ended it."""

    event: Event
    sets: list[Event]


class Signals:
    """The flag counters of one launch. A counter rises once every core that must set the flag has done so."""

    def __init__(self, cores: Sequence[Core], mixed: bool) -> None:
        self.waits: list[Wait] = []
        """In an order in which they can happen."""
        self._cores, self._mixed = cores, mixed
        self._arrived: dict[tuple, dict[int, deque[tuple[Event, Call]]]] = defaultdict(dict)
        self._counters: dict[tuple[int, int], deque[tuple[list[Event], Call]]] = defaultdict(deque)
        self._at_barrier: set[Event] = set()
        self._parties: dict[Party, tuple[list[int], list[int]]] = {}

    def step(self, event: Event, call: Call) -> bool:
        """Performs a set, a wait or a barrier. False means that the core is blocked, and must try again later."""
        require(call, self._mixed, "cores can signal each other only in a kernel of a MIX type")
        flag = call.fields.get("id", _SYNC_ALL_ID)
        if call.kind == Kind.CROSS_SET:
            self._set(event, call, flag)
            return True
        if call.kind == Kind.SYNC_ALL:
            if call.fields["aivOnly"] and self._cores[event.core].cube:
                return True
            if event not in self._at_barrier:
                self._at_barrier.add(event)
                self._set(event, call, flag)
        counter = self._counters[event.core, flag]
        if not counter:
            return False
        self.waits.append(Wait(event, counter.popleft()[0]))
        return True

    def check_drained(self) -> None:
        for (core, _), counter in self._counters.items():
            if counter:
                raise fault(counter[0][1], f"{self._cores[core]} never waits for the flag, so the next kernel sees it")
        for senders in self._arrived.values():
            for sets in senders.values():
                raise fault(sets[0][1], "not all the cores that must set the flag do so equally often")

    def _set(self, event: Event, call: Call, flag: int) -> None:
        party = Party.of(self._cores[event.core], call)
        if party not in self._parties:
            self._parties[party] = self._checked_ends(call, party)
        senders, receivers = self._parties[party]
        arrived = self._arrived[party, flag]
        arrived.setdefault(event.core, deque()).append((event, call))
        if len(arrived) < len(senders):
            return
        sets = [arrived[sender].popleft()[0] for sender in senders]
        for sender in senders:
            if not arrived[sender]:
                del arrived[sender]
        for receiver in receivers:
            counter = self._counters[receiver, flag]
            counter.append((sets, call))
            if len(counter) > MAX_COUNT:
                raise fault(
                    call, f"the flag can be set more than {MAX_COUNT} times before {self._cores[receiver]} waits"
                )

    def _checked_ends(self, call: Call, party: Party) -> tuple[list[int], list[int]]:
        senders, receivers = party.ends(self._cores)
        if party.cube is None or party.mode == CUBE_VECTOR_MODE:
            both_kinds = len({self._cores[number].cube for number in senders + receivers}) == 2
            require(call, both_kinds, "deadlock: it joins cube and vector cores, and the kernel has only one kind")
        if party.mode == 1:
            require(call, not party.cube and len(senders) == 2, "mode 1 joins the two vector cores of a group")
        return senders, receivers
