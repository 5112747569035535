"""Train controllers from several seeds, export each as Python, and run it in Gymnasium itself.

It needs the extra `gym`. Further arguments are settings of `train`, such as genome=tree.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import gymnasium

import jaxevo
from tools.benchmark import report

_COMMAND = "python -m tools.gym"
PROBLEMS = {
    "CartPole": {"env": "CartPole-v1"},
    "MountainCar": {"env": "MountainCar-v0"},
    "Acrobot": {"env": "Acrobot-v1"},
    "hidden": {"env": "MountainCar-v0", "hide": "velocity"},
}


def episode(env: gymnasium.Env, exported: ModuleType, seed: int) -> tuple[float, bool]:
    """The return, and whether the episode ended before its time limit."""
    controller, (observation, _), total = exported.Controller(), env.reset(seed=seed), 0.0
    while True:
        observation, reward, terminated, truncated, _ = env.step(controller.act(observation))
        total += float(reward)
        if terminated or truncated:
            return total, terminated


def measure(problem: dict[str, str], settings: dict[str, Any], episodes: int) -> dict[str, Any]:
    """A row of the table. Each run's program and result are printed on the way."""
    task, env, began = jaxevo.load_task("gym", **problem), gymnasium.make(problem["env"]), time.process_time()
    runs = jaxevo.evolve("gym", **{f"task.{key}": value for key, value in problem.items()} | settings).runs
    seconds, means, always = time.process_time() - began, [], 0
    for number, run in enumerate(runs):
        exported, seeds = jaxevo.as_python(run.program, task), range(number * episodes, (number + 1) * episodes)
        returns, ends = zip(*(episode(env, exported, seed) for seed in seeds), strict=True)
        means, always = [*means, statistics.mean(returns)], always + all(ends)
        figures = f"{run.generations} generations, score {run.score:.1f}, in Gymnasium {means[-1]:.1f}"
        report.progress(f"run {number}: {figures}, {sum(ends)} episodes ended early\n{run.program}")
    return {
        "Environment": ", without ".join(problem.values()),
        "Pass the threshold": f"{sum(mean >= env.spec.reward_threshold for mean in means)} of {len(runs)}",
        "Always end early": always,
        "Mean return": report.spread(means),
        "Size": report.spread([run.size for run in runs]),
        "Generations": report.spread([run.generations for run in runs]),
        "Seconds a run": report.spread([run.seconds for run in runs]),
        "CPU seconds in all": round(seconds),
    }


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(_COMMAND, description=__doc__, epilog=f"example: {_COMMAND} --only CartPole")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--only", action="append", choices=PROBLEMS, help="`hidden` is MountainCar without velocity")
    parser.add_argument("--runs", type=int, default=10, help="each with a random seed of its own (default: 10)")
    parser.add_argument("--seed", type=int, default=0, help="from which those follow (default: 0)")
    parser.add_argument("--episodes", type=int, default=100, help="in Gymnasium, for each run (default: 100)")
    given = parser.parse_args(arguments)
    settings = {"runs": given.runs, "seed": given.seed} | dict(word.partition("=")[::2] for word in given.settings)
    try:
        print(report.table([measure(PROBLEMS[name], settings, given.episodes) for name in given.only or PROBLEMS]))
    except jaxevo.InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
