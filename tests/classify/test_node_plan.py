from collections import Counter

import numpy as np
import pytest

from taxolake.classify.linear.learners import SvmLearner
from taxolake.classify.node_plan import TEXT_SHARE, Problem, plan_tasks
from taxolake.classify.node_tasks import _partition_keys
from taxolake.settings.classify import LinearSettings

LEARNER = SvmLearner(None, 4_000_000, 1.3, LinearSettings())
BUDGET = 2**31


def problems(seed):
    random = np.random.default_rng(seed)
    rows = [20_000_000, *(10 ** random.uniform(1, 6, 200)).astype(int)]
    return [Problem(np.arange(random.choice([2, 40, 5000])), count, 70 * count) for count in rows]


@pytest.mark.parametrize(("seed", "cores"), [(0, 2), (1, 16), (2, 200)])
def test_every_choice_of_every_shard_is_trained_once_within_the_budget(seed, cores):
    given = problems(seed)
    tasks = plan_tasks(given, LEARNER, cores, BUDGET)
    covered = Counter()
    for task in tasks:
        assert sum(unit.held_bytes for unit in task) <= TEXT_SHARE * BUDGET
        for unit in task:
            problem = given[unit.problem]
            memory = LEARNER.memory(
                problem.rows / unit.shards, problem.text_bytes / unit.shards, unit.last - unit.first
            )
            assert memory <= (1 - TEXT_SHARE) * BUDGET
            assert unit.first % LEARNER.block == 0
            covered[unit.problem, unit.shard, unit.shards] += unit.last - unit.first
    assert all(count == len(given[problem].choices) for (problem, _, _), count in covered.items())
    assert Counter(problem for problem, _, _ in covered) == {problem: shards for problem, _, shards in covered}
    costs = [sum(unit.cost for unit in task) for task in tasks]
    assert max(costs) <= sum(costs) / cores


@pytest.mark.parametrize(("others", "pieces"), [(4, 1), (0, 4)])
def test_a_problem_is_cut_only_if_it_would_hold_up_the_rest(others, pieces):
    tasks = plan_tasks([Problem(np.arange(64), 100_000, 7_000_000)] * (1 + others), LEARNER, 2, BUDGET)
    assert sum(unit.problem == 0 for task in tasks for unit in task) == pieces


def test_shards_do_not_depend_on_the_cores():
    def shards(cores):
        return {unit.problem: unit.shards for task in plan_tasks(problems(0), LEARNER, cores, BUDGET) for unit in task}

    assert shards(1) == shards(64)


def test_each_planned_task_gets_a_partition_of_its_own(lake):
    keys = ", ".join(map(str, _partition_keys(37)))
    landed = lake.spark.sql(f"select pmod(hash(explode), 37) from (select explode(array({keys})) as explode)")
    assert [row[0] for row in landed.collect()] == list(range(37))
