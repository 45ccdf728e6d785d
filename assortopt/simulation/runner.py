"""Seeded runs of several learners in one environment."""

import copy
import inspect
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from joblib import delayed

from assortopt.parallel import in_parallel
from assortopt.simulation.environment import Environment, Streams
from assortopt.simulation.feedback import Delay, Feedback
from assortopt.simulation.fixed_problem import FixedProblem
from assortopt.simulation.traces import Run, Traces
from oracles.checks import as_count
from oracles.errors import InputError
from oracles.problem import Problem


class MisfitError(InputError):
    """A learner needs arguments that the environment does not have."""


def simulate(
    environment: Environment | Problem,
    learners: Mapping[str, Any] | Iterable[Any],
    *,
    horizon: int,
    seeds: int | Iterable[int] = 10,
    delay: Delay = 0,
    only_buyers: bool = False,
    batch: int = 1,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Traces:
    """Play each learner for `horizon` rounds, once per seed.

    Under one seed all learners meet the same contexts and customers. Results do not depend on `n_jobs`.

    Parameters
    ----------
    environment
        An environment, or a `Problem`, which stands for `FixedProblem(problem)`.
    learners
        A mapping from names, or a list. Each is a class or function, which is called with the arguments that it
        names among the environment's facts (such as `n_features` and `max_items`), `horizon`, `seed` and
        `environment`; or a learner, which is copied for each run. One that is not passed `seed` gets a new `rng`.
    seeds
        The seeds, or how many to take from 0.
    delay
        How many more decisions are made before an outcome arrives: a whole number, `ExponentialDelay(mean)`, or any
        function that draws it from a NumPy generator.
    only_buyers
        Report only purchases and conversions. The learner never hears of the other rounds.
    batch
        How many decisions are made at once, by `select_many` if the learner has it. Outcomes arrive between batches.
    n_jobs
        The number of joblib workers; -1 is one per core.
    progress
        Whether to show a progress bar. By default, only on a terminal.

    Examples
    --------
    >>> ao.simulate(ao.FreshFeatures(), [ao.FisherUCB], horizon=50, seeds=2).summary().index.tolist()
    ['FisherUCB']
    """
    environment = FixedProblem(environment) if isinstance(environment, Problem) else environment
    if isinstance(environment, type) or not isinstance(environment, Environment):
        raise InputError(f"environment must be an instance such as FreshFeatures(), not {environment!r}")
    horizon, named = as_count(horizon, "horizon", least=1), _named(learners)
    seeds = (
        [as_count(seed, "a seed") for seed in seeds] if isinstance(seeds, Iterable) else range(as_count(seeds, "seeds"))
    )
    if not seeds or not named or len(set(seeds)) < len(seeds):
        raise InputError("simulate needs at least one learner and one seed, and no seed twice")
    feedback = partial(Feedback, delay, only_buyers, batch)
    tasks = [
        delayed(_run)(environment, name, recipe, horizon, seed, feedback)
        for name, recipe in named.items()
        for seed in seeds
    ]
    return Traces(list(in_parallel(tasks, n_jobs, progress, unit="run")))


def _named(learners: Any) -> dict[str, Any]:
    if isinstance(learners, Mapping):
        return {str(name): recipe for name, recipe in learners.items()}
    recipes = list(learners) if isinstance(learners, Iterable) and not isinstance(learners, str) else [learners]
    names = [getattr(getattr(recipe, "func", recipe), "__name__", type(recipe).__name__) for recipe in recipes]
    if len(set(names)) < len(names):
        raise InputError(f"the learners {names} need distinct names: pass a dictionary from names to learners")
    return dict(zip(names, recipes, strict=True))


def _run(
    environment: Environment, name: str, recipe: Any, horizon: int, seed: int, feedback: Callable[..., Feedback]
) -> Run:
    world, contexts, choices, own, delays = np.random.SeedSequence(seed).spawn(5)
    rng = np.random.default_rng
    streams = Streams(rng(world), rng(contexts), rng(choices), feedback(rng(delays)))
    build = partial(_build, name, recipe, horizon=horizon, seed=own, environment=environment)
    start = time.perf_counter()
    amounts = environment.play(build, horizon, streams)
    best = float(amounts.pop("best", np.array(np.nan)).sum())
    return Run(name, seed, amounts, time.perf_counter() - start, best)


def _build(name: str, recipe: Any, /, **facts: Any) -> Any:
    if hasattr(recipe, "select") and not isinstance(recipe, type):
        recipe = partial(lambda ready: copy.deepcopy(ready), recipe)
    if not callable(recipe):
        raise InputError(f"the learner {name!r} must be a learner, or a class or function that makes one")
    signature, preset = inspect.signature(recipe), getattr(recipe, "keywords", {})
    arguments = {key: value for key, value in facts.items() if key in signature.parameters and key not in preset}
    if "options" in signature.parameters:  # the built-in learners take these among their shared options
        arguments |= {key: facts[key] for key in ("rules", "slots") if facts.get(key) and key not in preset}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise MisfitError(
            f"the learner {name!r} does not fit this environment: {error}; it can ask for {list(facts)}"
        ) from None
    learner = recipe(**arguments)
    if "seed" not in arguments and hasattr(learner, "rng"):
        learner.rng = np.random.default_rng(facts["seed"])
    return learner
