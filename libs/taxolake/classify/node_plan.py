"""Cutting the training of many node models into tasks of similar cost that fit in memory."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from taxolake.errors import TaxolakeError

TEXT_SHARE = 0.25
"""Of a task's memory, for the texts of all its units. The rest is for training one unit."""
TEXT_COPIES = 4
ROW_BYTES = 100
LONG_STAGE_BYTES = 20 * 2**20
"""From this much text on, more tasks are worth their overhead: the small ones at the end even out rough costs."""


@dataclass(frozen=True)
class Problem:
    """One model to train: which choices it tells apart (see `choice_marks`), and about how much it reads."""

    choices: np.ndarray
    rows: int
    text_bytes: int


class Learner(Protocol):
    """How node models are made. It travels in the tasks' closure, so it holds big things as `Shipped`."""

    @property
    def block(self) -> int | None:
        """The choices may be trained apart in multiples of this, with exactly the same result. None if they can't."""

    def cost(self, rows: float, text_bytes: float, choices: int) -> float:
        """In any unit."""

    def memory(self, rows: float, text_bytes: float, choices: int) -> float:
        """Bytes at the peak of `features` and `fit`."""

    def features(self, texts: list[str]) -> sparse.csr_array: ...

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> Any:
        """`marks` is rows by choices. There is a row, but a choice may have none. Returns anything picklable."""


@dataclass(frozen=True)
class Unit:
    """Some of a problem's choices, on one shard of its rows."""

    problem: int
    shard: int
    shards: int
    first: int
    last: int
    cost: float
    held_bytes: float


def plan_tasks(problems: Sequence[Problem], learner: Learner, cores: int, budget: int) -> list[list[Unit]]:
    """Shards change the model, so they depend on the budget alone. Cutting choices doesn't, so it follows the cores."""
    costs = [learner.cost(problem.rows, problem.text_bytes, len(problem.choices)) for problem in problems]
    core_shares = np.array(costs) * cores / max(sum(costs), 1e-9)
    # Each piece makes the features again, so only a problem that could hold up the rest is cut.
    pieces = np.where(core_shares > 2 / 3, 2 * core_shares, 1)
    units = [
        unit
        for number, problem in enumerate(problems)
        for unit in _cut(number, problem, learner, pieces[number], budget)
    ]
    needed = math.ceil(sum(unit.held_bytes for unit in units) / (TEXT_SHARE * budget))
    for_each_core = 4 if sum(problem.text_bytes for problem in problems) >= LONG_STAGE_BYTES else 2
    tasks: list[list[Unit]] = [[] for _ in range(max(for_each_core * cores, needed))]
    loads, held = [(0.0, task) for task in range(len(tasks))], [0.0] * len(tasks)
    for unit in sorted(units, key=lambda unit: -unit.cost):
        load, task = heapq.heappop(loads)
        if tasks[task] and held[task] + unit.held_bytes > TEXT_SHARE * budget:
            load, task = 0.0, len(tasks)  # the lightest task is full: it takes no more
            tasks.append([])
            held.append(0.0)
        tasks[task].append(unit)
        held[task] += unit.held_bytes
        heapq.heappush(loads, (load + unit.cost, task))
    return sorted(filter(None, tasks), key=lambda task: -sum(unit.cost for unit in task))


def _cut(number: int, problem: Problem, learner: Learner, pieces: float, budget: int) -> list[Unit]:
    choices, block = len(problem.choices), learner.block or len(problem.choices)
    held = TEXT_COPIES * problem.text_bytes + ROW_BYTES * problem.rows

    def fits(shards: int, width: int) -> bool:
        memory = learner.memory(problem.rows / shards, problem.text_bytes / shards, min(width, choices))
        return memory <= (1 - TEXT_SHARE) * budget and held / shards <= TEXT_SHARE * budget

    shards = 1
    while not fits(shards, block):
        shards += 1 + shards // 4
        if shards > problem.rows:
            raise TaxolakeError("Not even one row fits in a task's memory. Raise spark.task_memory_mb.")
    width = block * math.ceil(math.ceil(choices / block) / max(1, math.ceil(pieces / shards)))
    while not fits(shards, width):
        width = block * (width // block // 2)
    return [
        Unit(number, shard, shards, first, min(first + width, choices), cost, held / shards)
        for first in range(0, choices, width)
        for cost in [learner.cost(problem.rows / shards, problem.text_bytes / shards, min(width, choices - first))]
        for shard in range(shards)
    ]
