"""Draws a task for each reset: first the tasks that a mix picks, and then one of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from ...errors import UsageError
from ..engine.draw import Draw
from ..engine.suite import TaskSelection
from ..engine.world import Task
from .mix import Mix, pick

T = TypeVar("T")
SuiteName: TypeAlias = str | os.PathLike[str]
Mixed: TypeAlias = dict[SuiteName, dict[str | None, dict[int | None, T]]]
"""By a mix's suite, family glob and size. None stands for a part that the mix leaves open in that suite."""

_CACHED_TASKS = 4096
_CACHED_MIXES = 64
_TASKS_SEARCHED = 30
"""So many of a family's tasks are searched for the facts of a mask."""
_DRAWS_FOR_MASK = 1000


class TaskPool:
    """Some tasks of one suite, each as likely as any other."""

    def __init__(self, tasks: TaskSelection) -> None:
        self.tasks = tasks
        self._cache: dict[int | str, Task[object]] = {}
        self._room = _CACHED_TASKS if len(tasks) <= _CACHED_TASKS else 1
        """From a long stream a task comes again only for its twin, and keeping the others would fill the memory."""
        self._families_with: dict[frozenset[str], list[int]] = {}
        """For the facts of a mask, the positions of the families in which some task has them all."""
        self._twinned: list[int] = []
        """In a suite where some tasks have no twin, the positions of those that do."""
        if tasks.places:
            self._twinned = [position for position, listing in enumerate(tasks.listings()) if len(listing.worlds) > 1]

    def draw(self, wanted: Mapping[str, Any], draw: Draw) -> Task[object]:
        """Return a task that fits the reset options."""
        if "task" in wanted:
            return self._task(str(wanted["task"]))
        if wanted.get("mask"):
            return self._draw_with_facts(wanted["mask"], draw)
        if "world" in wanted and self._twinned:
            return self._task(draw.choice(self._twinned))
        return self._task(draw.integer(0, self.tasks.count - 1))

    def _task(self, key: int | str) -> Task[object]:
        """Return the task with this position or id. Generating one costs several episodes, so they are kept."""
        if key not in self._cache:
            if len(self._cache) >= (self._room if isinstance(key, int) else _CACHED_TASKS):
                self._cache.clear()
            self._cache[key] = self.tasks[key] if isinstance(key, int) else self.tasks.suite.task(key)
        return self._cache[key]

    def _draw_with_facts(self, facts: Sequence[str], draw: Draw) -> Task[object]:
        """Draw a family that can have the facts, and then a task that has them. In a domain, not every task does."""
        tasks, wanted = self.tasks, frozenset(facts)
        if wanted not in self._families_with:
            families = range(min(len(tasks.families), len(tasks)))
            self._families_with[wanted] = [family for family in families if self._can_have(family, wanted)]
        if fitting := self._families_with[wanted]:
            positions = range(draw.choice(fitting), len(tasks), len(tasks.families))
            for _ in range(_DRAWS_FOR_MASK):
                task = self._task(draw.choice(positions))
                if wanted.issubset(task.listing.maskable):
                    return task
        raise UsageError(f"no task has all of the facts {list(facts)}; `twingym list` shows each task's")

    def _can_have(self, family: int, facts: frozenset[str]) -> bool:
        """Return whether one of the first tasks of the family at this position has all of the facts."""
        tasks = self.tasks
        count = 1 if tasks.places else len(range(family, len(tasks), len(tasks.families)))
        listings = (tasks.families[family].listing(index, tasks.seed) for index in range(min(count, _TASKS_SEARCHED)))
        return any(facts.issubset(listing.maskable) for listing in listings)


class TaskPools:
    """The pools of every mix that an env is given. They are loaded once, however often the weights change."""

    def __init__(self, load: Callable[[Mix], Mixed[TaskSelection]]) -> None:
        self._load = load
        self._changes: list[Callable[[TaskSelection], TaskSelection]] = []
        self._loaded: dict[object, Mixed[TaskPool]] = {}
        self._own: TaskPool | None = None
        """The one pool of a mix that picks no tasks, which most resets use."""

    def change(self, change: Callable[[TaskSelection], TaskSelection]) -> None:
        """From now on, pass the tasks of every mix through this function."""
        self._changes.append(change)
        self._own = None
        self._loaded.clear()

    def of(self, mix: Mix) -> Mixed[TaskPool]:
        """Return a mix's pools, or refuse a mix that names what does not exist."""
        names = (*mix.suite,), (*mix.family,), (*mix.size,)
        if names not in self._loaded:
            if len(self._loaded) >= _CACHED_MIXES:
                self._loaded.clear()
            self._loaded[names] = {
                suite: {
                    glob: {size: self._pool(tasks) for size, tasks in sized.items()} for glob, sized in globs.items()
                }
                for suite, globs in self._load(mix).items()
            }
        for suite, globs in self._loaded[names].items() if mix.family else ():
            if mix.suite.get(str(suite), 1) and not any(glob is None or mix.family[glob] for glob in globs):
                raise UsageError(f"the mix draws from {suite}, but gives each of its families the weight 0")
        return self._loaded[names]

    def pick(self, mix: Mix, random: Callable[[], float], task: object = None) -> TaskPool:
        """Pick a pool by the mix's weights. If a task's id is given, pick from the suites that have its family."""
        if mix.suite or mix.family or mix.size:
            return self._pick(mix, random, task)
        self._own = self._own or self._pick(mix, random)
        return self._own

    def _pick(self, mix: Mix, random: Callable[[], float], task: object = None) -> TaskPool:
        suites = self.of(mix)
        if task is not None:
            suites = _with_family(str(task).rpartition("/")[0], suites, mix) or suites
        globs = suites[pick(mix.suite, suites, random)]
        sized = globs[pick(mix.family, globs, random)]
        return sized[pick(mix.size, sized, random)]

    def _pool(self, tasks: TaskSelection) -> TaskPool:
        for change in self._changes:
            tasks = change(tasks)
        return TaskPool(tasks)


def _with_family(family: str, suites: Mixed[TaskPool], mix: Mix) -> Mixed[TaskPool]:
    """Return those of the suites that the mix draws from and that have this family."""
    return {
        suite: globs
        for suite, globs in suites.items()
        if mix.suite.get(str(suite), 1)
        and any(family in pool.tasks.suite.families for sized in globs.values() for pool in sized.values())
    }
