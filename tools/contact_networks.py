"""Run the Graph Evolution Tool on a goal of `task=network`, and score its networks on jaxevo's fresh epidemics.

    pip install graph-evolution-tool
    python -m tools.contact_networks --events 15000
    python -m tools.contact_networks --events 15000 --edits 1024 --profile 2 4 7 11 14 15 15 15 14 11 7 4 2 1 1 1

It gets the authors' steady-state search. It has no bounds on edges or weight, so none are applied here.
"""

import argparse
import time

import get
import jax
import numpy as np

import jaxevo

NODES, HEAVIEST, RATE = 128, 5, 0.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"events": 30_000, "epidemics": 30, "runs": 3, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"(default: {default})")
    parser.add_argument("--profile", type=float, nargs="+", help="without it, the goal is length")
    parser.add_argument("--edits", type=int, help="use its lists of so many edits of edges, in place of its SDA")
    given = parser.parse_args()
    sir = get.SirParams(RATE, given.epidemics, patient_zero=0)
    config = get.Config(
        evolution=get.EvolutionConfig.SteadyState(given.events),
        population_size=50,
        network_size=NODES,
        crossover_rate=1.0,
        mutation_rate=1.0,
        scope=get.ScopeConfig.RandomSubset(5),
        selection=get.SelectionConfig.Best(),
        genome=get.GenomeConfig.EdgeEdit(given.edits) if given.edits else get.GenomeConfig.Sda(12, 2),
        fitness=get.FitnessConfig.EpiProfMatch(sir, [1, *given.profile])
        if given.profile
        else get.FitnessConfig.EpiLength(sir),
        max_edge_multiplicity=HEAVIEST,
        max_mutations=2,
    )
    goal = {"goal": "profile", "profile": given.profile} if given.profile else {}
    task = jaxevo.load_task("network", **goal, min_edges=0, max_edges=NODES**2, min_weight=0, max_weight=10**6)
    case, build = task.validation.draw(jax.random.key(given.seed), 0), jax.jit(task.world.build)
    for run in range(given.runs):
        began = time.process_time()
        (result,) = get.GraphEvolver.from_config(config).run(given.seed + run)
        seconds, matrix = time.process_time() - began, np.zeros((NODES, NODES), np.int8)
        for one, other, weight in result.best_edges:
            matrix[one, other] = matrix[other, one] = weight
        weights = np.concatenate([matrix.diagonal(distance) for distance in range(1, NODES)])
        made = build(case, jaxevo.Output(np.pad(weights, (0, task.world.width - len(weights))), case.length))
        print(
            f"{seconds:.1f} CPU seconds, {made.edges} edges of weight {made.weight}: "
            f"its own score {result.best_fitness:.2f}, on fresh epidemics {abs(made.score):.2f}"
        )


if __name__ == "__main__":
    main()
