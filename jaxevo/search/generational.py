"""The FSA paper's loop (3.2 to 3.4): elites survive, and the children of selected pairs replace everyone else."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo import dice, kernel
from jaxevo.checks import InputError, one_of, within
from jaxevo.genomes.base import Genome, Programs, fingerprints
from jaxevo.search import selection as selections
from jaxevo.search.base import BOTH, COPY, CROSSOVER, ELITE, MUTATION, RANDOM, Algorithm, Report, Scorer
from jaxevo.search.brooding import best_of_broods
from jaxevo.search.ranking import best_few, best_of, checked_errors, fitness_of


class Population(NamedTuple):
    """The next generation, as far as it is known before its programs are bred."""

    programs: Programs  # The last generation, or the first before it is scored.
    elites: Array  # int32[elites], indices into `programs`
    parents: Array  # int32[pairs, 2]
    scored: Array  # bool[]; false at first
    origins: Array  # int32[population], of the programs last asked for
    evaluations: Array  # int32[], spent on broods by the last `ask`


def generational(
    genome: Genome,
    *,
    population: int,
    selection: str,
    tournament_size: int,
    tournament_probability: float,
    normalize: bool,
    epsilon: bool,
    remove_after_select: bool,
    elites: int,
    distinct_elites: bool,
    crossover: float,
    mutation: float,
    mutations: int,
    broods: int,
    brooding: float,
    brood_cases: float,
    strict_brooding: bool,
    fresh_cases: bool,
) -> Algorithm:
    """The algorithm of configs/algorithm/generational.yaml, which describes each setting."""
    rules = {
        "tournament": selections.tournament(tournament_size, tournament_probability),
        "roulette": selections.roulette(normalize),
        "lexicase": selections.lexicase(epsilon),
    }
    one_of("algorithm.selection", selection, rules)
    within("algorithm.elites", elites, 0)
    for name, number in {"tournament_size": tournament_size, "mutations": mutations, "broods": broods}.items():
        within(f"algorithm.{name}", number, 1, 256)
    shares = {"crossover": crossover, "mutation": mutation, "brooding": brooding, "brood_cases": brood_cases}
    for name, share in (shares | {"tournament_probability": tournament_probability}).items():
        within(f"algorithm.{name}", share, 0, 1)
    elites = min(elites, population // 2)
    pairs = -(-(population - elites) // 2)

    def init(key: Array) -> Population:
        programs = kernel.spread_each(genome.random, dice.many(dice.seed_of(key), population))
        indices = jnp.zeros(elites, jnp.int32), jnp.zeros((pairs, 2), jnp.int32)
        return Population(programs, *indices, jnp.bool_(False), jnp.full(population, RANDOM, jnp.int32), jnp.int32(0))

    def mate(item: tuple[Array, Array, Array], programs: Programs) -> Programs:
        seed, parents, crossed = item
        couple = kernel.at(programs, parents[0]), kernel.at(programs, parents[1])
        return kernel.stack(*lax.cond(crossed, genome.cross, lambda _, *couple: couple, seed, *couple))

    def vary(item: tuple[Array, Array, Any]) -> Any:
        seed, times, child = item
        return lax.fori_loop(0, times, lambda turn, child: genome.mutate(dice.fold(seed, turn), child), child)

    def breed(seed: Array, state: Population, score: Scorer | None) -> Population:
        for_crossed, for_mating, for_broods, for_mutated, for_times, for_changes = dice.split(seed, 6)
        crossed = dice.chance(dice.many(for_crossed, pairs), crossover)
        orders = (dice.many(for_mating, pairs * broods), state.parents.repeat(broods, 0), crossed.repeat(broods))
        children, evaluations = kernel.flatten(kernel.spread_each(mate, orders, state.programs)), jnp.int32(0)
        if broods > 1 and score is not None:
            brooded = crossed & dice.chance(dice.many(for_broods, pairs), brooding)
            parents = kernel.take(state.programs, state.parents.ravel()) if strict_brooding else None
            children, evaluations = best_of_broods(lambda few: score(few, brood_cases), children, parents, brooded)
        mutated = dice.chance(dice.many(for_mutated, 2 * pairs), mutation)
        times = mutated * dice.between(dice.many(for_times, 2 * pairs), 1, mutations)
        children = kernel.spread_each(vary, (dice.many(for_changes, 2 * pairs), times, children))
        origins = jnp.where(crossed.repeat(2), jnp.where(mutated, BOTH, CROSSOVER), jnp.where(mutated, MUTATION, COPY))
        survivors = kernel.take(state.programs, state.elites), jnp.full(elites, ELITE, jnp.int32)
        programs, origins = kernel.first(kernel.join(survivors, (children, origins)), population)
        return state._replace(programs=programs, origins=origins, evaluations=evaluations)

    def ask(key: Array, state: Population, score: Scorer | None = None) -> tuple[Programs, Population]:
        if broods > 1 and score is None:
            raise InputError("brooding scores programs while it breeds: pass `ask` a scorer, or set broods=1")
        state = lax.cond(state.scored, lambda: breed(dice.seed_of(key), state, score), lambda: state)
        return state.programs, state

    @jax.jit
    def rank(key: Array, state: Population, programs: Programs, errors: Array, steps: Array) -> tuple[Any, Report]:
        fitness = fitness_of(programs, errors, steps)
        identities = fingerprints(programs) if distinct_elites else jnp.arange(population)
        leaders = best_few(fitness, elites, identities) if elites else best_of(fitness)[None]
        chosen = selections.select(rules[selection], dice.seed_of(key), fitness, errors, 2 * pairs, remove_after_select)
        best = kernel.at((programs, fitness, state.origins), leaders[0])
        report = Report(programs, errors, fitness, *best, state.evaluations + population)
        state = state._replace(programs=programs, elites=leaders[:elites], parents=chosen.reshape(pairs, 2))
        return state._replace(scored=jnp.bool_(True)), report

    def tell(
        key: Array, state: Population, programs: Programs, errors: ArrayLike, steps: ArrayLike | None = None
    ) -> tuple[Population, Report]:
        errors = checked_errors(errors, population)
        steps = jnp.zeros(population) if steps is None else jnp.asarray(steps)
        return rank(key, state, programs, errors, steps.reshape(population, -1))

    def generation(key: Array, state: Population, score: Scorer) -> tuple[Population, Report]:
        for_ask, for_tell = jax.random.split(key)
        programs, state = ask(for_ask, state, score)
        return tell(for_tell, state, programs, *score(programs))

    return Algorithm(jax.jit(init), jax.jit(ask, static_argnums=2), tell, generation, fresh_cases)
