"""Brings loads together while there are registers for them.

On Cortex-M3 and M4 a load takes two cycles, but one straight after another, and one more if its address is new.
"""

from collections.abc import Iterable, Sequence

from limbsmith.generator.ciphers.lifetimes import Lifetimes
from limbsmith.generator.ciphers.program import Name
from limbsmith.generator.ciphers.tasks import Block, Kind, Task

_REACH = 16


def group_loads(body: list[Task | Block], results: Sequence[Name], registers: int) -> None:
    lives = Lifetimes(body, results)
    _group(body, {task: registers - lives.pressure(task) for task in lives.position})


def _group(body: list[Task | Block], spare: dict[Task, int]) -> None:
    done: list[Task | Block] = []
    # What makes the addresses of the open group, its loads, and the tasks since.
    ahead: list[Task] = []
    loads: list[Task] = []
    since: list[Task] = []

    def close() -> None:
        for part in ahead, loads, since:
            done.extend(part)
            part.clear()

    for each in body:
        if isinstance(each, Block):
            _group(each.body, spare)
        if isinstance(each, Block) or each.kind not in (Kind.PURE, Kind.COPY, Kind.LOAD):
            close()
            done.append(each)
        elif each.kind is not Kind.LOAD:
            since.append(each)
        else:
            feeding = [task for task in since if task.writes[0] in each.reads]
            others = [task for task in since if task not in feeding]
            passed = [*loads, *others]
            has_room = all(spare[task] > 0 for task in passed) and len(since) <= _REACH
            if loads and has_room and all(_can_pass(task, passed) for task in (*feeding, each)):
                spare[each] = min(spare[task] for task in passed) - 1
                spare |= {task: spare[task] - 1 for task in passed}
                ahead += feeding
                since[:] = others
            else:
                close()
            loads.append(each)
    close()
    body[:] = done


def _can_pass(task: Task, earlier: Iterable[Task]) -> bool:
    named = {*task.reads, *task.writes}
    return not any(other.writes[0] in named or task.writes[0] in other.reads for other in earlier)
