"""The FSA paper's loop (3.2 to 3.4): elites survive, and the children of selected pairs replace everyone else."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxevo.core import arrays, random, xla
from jaxevo.core.algorithm import COPY, ELITE, RANDOM, Algorithm, Report, Seeds, instead_of_last, origin_of, planted
from jaxevo.core.checks import InputError, one_of, within
from jaxevo.core.fitness import best_few, best_of, checked_outcome, fitness_of, ordinal
from jaxevo.core.genome import Genome, Programs, blank, fingerprints, renewed
from jaxevo.evaluation.population import draws
from jaxevo.search import refinement, restarts
from jaxevo.search import selection as selections
from jaxevo.search.brooding import best_of_broods
from jaxevo.search.scoring import Scorer

NOBODY = -1


class Population(NamedTuple):
    """The next generation, as far as it is known before its programs are bred."""

    programs: Programs  # The last generation.
    elites: Array  # int32[elites], indices into `programs`
    parents: Array  # int32[pairs, 2]
    champion: Array  # int32[], the index of the best; NOBODY at first
    watch: restarts.Watch
    fresh: Array  # bool[]: random programs come next, not children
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
    size_penalty: float,
    step_penalty: float,
    refine: int,
    refine_rate: float,
    restart: int,
    fresh_cases: bool,
) -> Algorithm:
    """The algorithm of configs/algorithm/generational.yaml, which describes each setting."""
    rules = {
        "tournament": selections.tournament(tournament_size, tournament_probability),
        "roulette": selections.roulette(normalize),
        "lexicase": selections.lexicase(epsilon),
    }
    one_of("algorithm.selection", selection, rules)
    within("population", population, 2)
    within("algorithm.elites", elites, 0)
    for name, number in {"tournament_size": tournament_size, "mutations": mutations, "broods": broods}.items():
        within(f"algorithm.{name}", number, 1, 256)
    shares = {"crossover": crossover, "mutation": mutation, "brooding": brooding, "brood_cases": brood_cases}
    for name, share in (shares | {"tournament_probability": tournament_probability}).items():
        within(f"algorithm.{name}", share, 0, 1)
    for name, amount in {
        "size_penalty": size_penalty,
        "step_penalty": step_penalty,
        "refine_rate": refine_rate,
    }.items():
        within(f"algorithm.{name}", amount, 0)
    within("algorithm.refine", refine, 0, 10_000)
    if refine and not (draws(blank(genome)) and min(elites, (population - 1) // 2)):
        raise InputError("algorithm.refine changes the weights of elites, so it needs genome=weighted and elites")
    within("algorithm.restart", restart, 0)
    # With restarts, the last place holds the best program so far. It is scored like the others, but does not breed.
    breeders = population - (restart > 0)
    elites = min(elites, breeders // 2)
    pairs = -(-(population - elites) // 2)

    def init(key: Array, seeds: Seeds | None = None) -> Population:
        programs, kept = planted(seeds or Seeds(arrays.stack(blank(genome)), jnp.int32(0)), population)
        indices = jnp.zeros(elites, jnp.int32), jnp.zeros((pairs, 2), jnp.int32), jnp.int32(NOBODY)
        origins = jnp.where(kept, COPY, RANDOM).astype(jnp.int32)
        return Population(programs, *indices, restarts.watch(restart), jnp.bool_(True), origins, jnp.int32(0))

    def scatter(key: Array, state: Population) -> Population:
        """Random programs, but for the seeds at the very start."""
        kept = (state.origins == COPY) & (state.champion == NOBODY)
        programs = arrays.choose(kept, state.programs, renewed(genome, key, state.programs))
        return state._replace(
            programs=programs, origins=jnp.where(kept, state.origins, RANDOM), evaluations=jnp.int32(0)
        )

    def mate(item: tuple[Array, Array, Array], programs: Programs) -> Programs:
        key, parents, crossed = item
        couple = arrays.at(programs, parents[0]), arrays.at(programs, parents[1])
        return arrays.stack(*lax.cond(crossed, genome.cross, lambda _, *couple: couple, key, *couple))

    def vary(item: tuple[Array, Array, Any]) -> Any:
        key, times, child = item
        return lax.fori_loop(0, times, lambda turn, child: genome.mutate(random.fold_in(key, turn), child), child)

    def rear(item: tuple[Any, tuple[Array, Array]], programs: Programs) -> Programs:
        return arrays.inner_map(vary, (*item[1], mate(item[0], programs)))

    def breed(key: Array, state: Population, score: Scorer | None) -> Population:
        for_crossed, for_mating, for_broods, for_mutated, for_times, for_changes, for_refining = random.split(key, 7)
        crossed = random.bernoulli(random.split_array(for_crossed, pairs), crossover)
        orders = (
            random.split_array(for_mating, pairs * broods),
            state.parents.repeat(broods, 0),
            crossed.repeat(broods),
        )
        mutated = random.bernoulli(random.split_array(for_mutated, 2 * pairs), mutation)
        times = mutated * random.between(random.split_array(for_times, 2 * pairs), 1, mutations)
        changes = random.split_array(for_changes, 2 * pairs), times
        if broods > 1 and score is not None:
            children = arrays.flatten(arrays.sharded_map(mate, orders, state.programs))
            brooded = crossed & random.bernoulli(random.split_array(for_broods, pairs), brooding)
            parents = arrays.take(state.programs, state.parents.ravel()) if strict_brooding else None
            children, evaluations = best_of_broods(lambda few: score(few, brood_cases), children, parents, brooded)
            children = arrays.sharded_map(vary, (*changes, children))
        else:  # In one pass, so that devices exchange the children once.
            children = arrays.flatten(arrays.sharded_map(rear, (orders, arrays.blocks(changes, 2)), state.programs))
            evaluations = jnp.int32(0)
        origins = origin_of(crossed.repeat(2), mutated)
        survivors = arrays.take(state.programs, state.elites), jnp.full(elites, ELITE, jnp.int32)
        if refine and score is not None:
            leaders = random.split_array(for_refining, elites), survivors[0]
            refined = arrays.sharded_map(
                lambda item, score: refinement.refine(item[0], item[1], score, refine, refine_rate), leaders, score
            )
            survivors, evaluations = (refined, survivors[1]), evaluations + elites * refine * refinement.DRAWS
        programs, origins = arrays.first(arrays.join(survivors, (children, origins)), population)
        return state._replace(programs=programs, origins=origins, evaluations=evaluations)

    def ask(
        key: Array, state: Population, score: Scorer | None = None, guests: Seeds | None = None
    ) -> tuple[Programs, Population]:
        if (broods > 1 or refine) and score is None:
            raise InputError(
                "brooding and refinement run programs while breeding, which `ask` cannot; set broods=1, refine=0"
            )
        # Unless these three values are settled, XLA copies the population for each.
        champion = xla.fusion_barrier(arrays.at(state.programs, state.champion)), ELITE
        state = lax.cond(state.fresh, scatter, partial(breed, score=score), key, state)
        programs, origins = instead_of_last(state.programs, state.origins, guests, breeders)
        if restart:
            last = arrays.choose(state.champion == NOBODY, arrays.at((programs, origins), breeders), champion)
            programs, origins = xla.fusion_barrier(arrays.put((programs, origins), breeders, xla.fusion_barrier(last)))
        return programs, state._replace(programs=programs, origins=origins)

    @jax.jit
    def rank(key: Array, state: Population, programs: Programs, errors: Array, steps: Array) -> tuple[Any, Report]:
        fitness = fitness_of(programs, errors, steps)
        identities = fingerprints(programs) if distinct_elites else jnp.arange(population)
        # Where rounding swallows a penalty, ranking still falls to size and then steps, so every term counts.
        cost = fitness.loss + size_penalty * fitness.size + step_penalty * fitness.steps
        own_fitness, own_errors, identities = arrays.first((fitness._replace(loss=cost), errors, identities), breeders)
        leaders = best_few(own_fitness, max(elites, 1), identities)
        seed = key
        chosen = selections.select(rules[selection], seed, own_fitness, own_errors, 2 * pairs, remove_after_select)
        # The kept program needs a lower loss to stay the best. Were it flawless in training yet wrong, it would
        # otherwise keep every larger solution from being validated.
        losses = ordinal(fitness.loss)
        champion = best_of(fitness, (jnp.arange(population) < breeders) | (losses[-1] < losses[:breeders].min()))
        best = arrays.at((programs, fitness, state.origins), champion)
        report = Report(
            programs,
            errors,
            fitness,
            *best,
            state.evaluations + population,
            {"generational/restarted": state.fresh & (state.champion != NOBODY)},
        )
        watch, spent = restarts.observe(state.watch, arrays.at(fitness.loss, leaders[0]))
        plan = leaders[:elites], chosen.reshape(pairs, 2), champion, watch, spent & (restart > 0)
        return Population(programs, *plan, state.origins, state.evaluations), report

    def tell(
        key: Array, state: Population, programs: Programs, errors: ArrayLike, steps: ArrayLike | None = None
    ) -> tuple[Population, Report]:
        return rank(key, state, programs, *checked_outcome(errors, steps, population))

    def generation(
        key: Array, state: Population, score: Scorer, guests: Seeds | None = None
    ) -> tuple[Population, Report]:
        for_ask, for_tell = jax.random.split(key)
        programs, state = ask(for_ask, state, score, guests)
        return tell(for_tell, state, programs, *score(programs))

    return Algorithm(jax.jit(init), jax.jit(ask), tell, generation, lambda state: state.programs, fresh_cases)
