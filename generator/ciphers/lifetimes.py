"""When each name of a routine is next read."""

from collections import Counter
from collections.abc import Iterable

from limbsmith.generator.ciphers.program import Name
from limbsmith.generator.ciphers.tasks import Block, Kind, Task, tasks_of

# By each name that is live, the position of its next use.
Uses = dict[Name, int]
# Whatever waits for the end of a loop is further away than anything inside it.
_AFTER_LOOP = 1 << 20
_TURNS = 8


class Lifetimes:
    def __init__(self, body: list[Task | Block], results: Iterable[Name]) -> None:
        self.position = {task: at for at, task in enumerate(tasks_of(body))}
        self.before: dict[Task | Block, Uses] = {}
        self.after: dict[Task | Block, Uses] = {}
        # How often each task runs, at a guess.
        self.weight: Counter[Task] = Counter()
        self.at_end = dict.fromkeys(results, len(self.position))
        self.at_start = self._walk(body, self.at_end, {}, 1)

    def pressure(self, task: Task) -> int:
        """How many names want registers after it. Those that wait for the end of a loop can do without."""
        return sum(at < _AFTER_LOOP for at in self.after[task].values())

    def span(self, name: Name) -> range:
        """From the first task to the last that needs its place."""
        held = [at for task, at in self.position.items() if name in self.before[task] or name in task.writes]
        held += [-1] * (name in self.at_start) + [len(self.position)] * (name in self.at_end)
        # A move at the end of a block may store it just before its first task.
        return range(min(held) - 1, max(held) + 1)

    def _walk(self, body: list[Task | Block], uses: Uses, leaving: Uses, weight: int) -> Uses:
        for each in reversed(body):
            if isinstance(each, Task) and each.kind is Kind.LEAVE:
                uses = leaving | {name: min(at, leaving.get(name, at)) for name, at in uses.items()}
            self.after[each] = uses
            if isinstance(each, Task):
                self.weight[each] = weight
                uses = uses | dict.fromkeys(each.writes, -1) | dict.fromkeys(each.reads, self.position[each])
                for name in each.writes:
                    if uses.get(name) == -1:
                        del uses[name]
            elif each.repeats:
                later = {name: at + _AFTER_LOOP for name, at in uses.items()}
                length = len(list(tasks_of(each.body)))
                again = {name: at + length for name, at in self._walk(each.body, {}, later, 0).items()}
                uses = self._walk(each.body, again, later, weight * _TURNS)
            else:
                uses = self._walk(each.body, uses, uses, weight)
            self.before[each] = uses
        return uses
