"""How well `task=examples` and `task=classify` learn, with their defaults. Each is a table of docs/design/learning.md.

python -m tools.learning examples
python -m tools.learning tomita
python -m tools.learning motifs
python -m tools.learning abbadingo --states 64 --words 4456
python -m tools.learning rpni --states 10 --noise 0.1
"""

import argparse
import multiprocessing
import random
import statistics
import tempfile
import time
from pathlib import Path

import jax

import jaxevo
from jaxevo.genomes.dfa import DFA
from jaxevo.inference.sample import label_counts, last_states
from tools import languages


def learned(task, folder, header, training, unseen, **settings):
    """The runs of a search, judged on `unseen` if given, and its wall-clock and CPU seconds."""
    files = {"task.file": training} | ({"task.test": unseen} if unseen else {})
    paths = {key: languages.write(folder / f"{key}.csv", header, rows) for key, rows in files.items()}
    wall, cpu = time.perf_counter(), time.process_time()
    runs = jaxevo.evolve(task, **paths, **settings).runs
    return runs, time.perf_counter() - wall, time.process_time() - cpu


def examples(options, folder):
    print("| Function | Solved | Right on all longer inputs | Median generations |\n|---|---|---|---|")
    for name in options.only or languages.FUNCTIONS:
        rng = random.Random(options.seed)
        given = languages.examples(name, rng, *options.lengths)
        longer = languages.examples(name, rng, options.lengths[1] + 1, 200, 500)
        settings = {"genome": options.genome, "runs": options.runs, "seed": options.seed}
        runs = learned("examples", folder, ("input", "output"), given, None, **settings)[0]
        # These are judged apart, so that the search holds out its usual share.
        words = languages.write(folder / "longer.csv", ("input", "output"), longer)
        task = jaxevo.load_task("examples", file=str(folder / "task.file.csv"), test=words)
        programs = jaxevo.parse([run.program for run in runs], task)
        right = (jaxevo.evaluate(task, programs, task.test.sample(jax.random.key(0))).errors == 0).all(1)
        generations = statistics.median(run.generations for run in runs)
        print(
            f"| {name} | {sum(run.solved for run in runs)} of {len(runs)} | {right.sum()} | {generations:g} |",
            flush=True,
        )
        for run, good in zip(runs, right, strict=True):
            if options.verbose and not good:
                print(run.program)


def tomita(options, folder):
    print("| Language | Smallest size | Runs that are exact at that size | Median evaluations |\n|---|---|---|---|")
    for number in map(int, options.only or languages.TOMITA):
        member, size = languages.TOMITA[number]
        given = [(word, int(member(word))) for word in languages.all_words(options.lengths[1])]
        runs = learned("classify", folder, ("word", "label"), given, None, runs=options.runs, seed=options.seed)[0]
        # Two automata of n states that differ do so on a word shorter than 2n.
        words = languages.all_words(2 * size)
        wanted = [str(int(member(word))) for word in words]
        exact = sum(run.states == size and languages.labels_by(run.program, words) == wanted for run in runs)
        evaluations = statistics.median(run.evaluations for run in runs)
        print(f"| {number} | {size} | {exact} of {len(runs)} | {evaluations:,.0f} |", flush=True)


def motifs(options, folder):
    print("| Alphabet | Runs that are exact |\n|---|---|")
    for alphabet in options.only or ("01", "ACGT", "ACDEFGHIKLMNPQRSTVWY"):
        exact = 0
        for seed in range(options.seed, options.seed + options.runs):
            rng = random.Random(seed)
            motif = "".join(rng.choices(alphabet, k=4))
            given, unseen = languages.motif_sample(rng, alphabet, motif, 400, rng.uniform(0.02, 0.04))
            program = _classifier(options, folder, given, seed)[0]
            classify = jaxevo.as_python(program).classify
            exact += program.count("state ") == 5 and all(classify(word) == label for word, label in unseen)
        print(f"| {alphabet} | {exact} of {options.runs} |", flush=True)


def abbadingo(options, folder):
    """The search holds out its usual share of the words, and is judged on 1,800 others with their true labels."""
    print("| Target | Accuracy | States | Seconds | CPU, s |\n|---|---|---|---|---|")
    for seed in range(options.seed, options.seed + options.runs):
        given, unseen = languages.abbadingo_sample(seed, options.states, options.words, options.noise)
        program, wall, cpu = _classifier(options, folder, given, seed)
        answers = languages.labels_by(program, [word for word, _ in unseen])
        right = statistics.mean(answer == label for answer, (_, label) in zip(answers, unseen, strict=True))
        print(f"| {seed} | {right:.2%} | {program.count('state ')} | {wall:.1f} | {cpu:.1f} |", flush=True)


def _classifier(options, folder, given, seed):
    """The text of a search's automaton, or of the guess that it starts from; and wall-clock and CPU seconds."""
    if not options.guess:
        (run,), wall, cpu = learned("classify", folder, ("word", "label"), given, None, seed=seed)
        return run.program, wall, cpu
    world = jaxevo.load_task("classify", file=languages.write(folder / "words.csv", ("word", "label"), given)).world
    wall, cpu = time.perf_counter(), time.process_time()
    table, words = world.guess.table, world.training
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    counts = label_counts(last_states(table, words), words.answers, len(table), words.labels)
    return DFA(table, 1 + counts.argmax(1), len(table)).text(world), wall, cpu


def rpni(options, folder):
    """Both learn from the same 3,000 words, and are judged on 2,000 others with their true labels."""
    print("| Target | jaxevo: accuracy | states | search, s | in all, s | CPU, s | RPNI: accuracy | states | CPU, s |")
    print("|---" * 9 + "|")
    for seed in range(options.seed, options.seed + options.runs):
        given, unseen = languages.noisy_sample(seed, options.states, options.noise)
        (run,), wall, cpu = learned("classify", folder, ("word", "label"), given, unseen, seed=seed)
        ours = f"{1 - run.test.failed / run.test.cases:.2%} | {run.states} | {run.seconds:.1f} | {wall:.1f} | {cpu:.1f}"
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                theirs = "{:.2%} | {} | {:.1f}".format(*pool.apply_async(_rpni, (given, unseen)).get(options.limit))
            except multiprocessing.TimeoutError:
                theirs = f"none after {options.limit} s | |"
        print(f"| {seed} | {ours} | {theirs} |", flush=True)


def _rpni(given, unseen):
    from aalpy.learning_algs import run_RPNI

    began = time.process_time()
    model = run_RPNI([(tuple(word), label == "1") for word, label in given], "dfa", print_info=False)
    seconds = time.process_time() - began

    def accepts(word):
        state = model.initial_state
        for symbol in word:
            state = state and state.transitions.get(symbol)
        return bool(state and state.is_accepting)

    return statistics.mean(accepts(word) == (label == "1") for word, label in unseen), len(model.states), seconds


TABLES = {table.__name__: table for table in (examples, tomita, motifs, abbadingo, rpni)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--only", nargs="+", help="functions by name, languages by number, or alphabets")
    parser.add_argument("--runs", type=int, default=10, help="or the number of targets, if they are drawn")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--lengths", type=int, nargs=2, default=(1, 8), help="of the given words")
    parser.add_argument("--genome", default="fsa")
    parser.add_argument("--states", type=int, default=10)
    parser.add_argument("--noise", type=float, default=0.0, help="the share of wrong labels")
    parser.add_argument("--words", type=int, default=4456, help="for abbadingo")
    parser.add_argument("--guess", action="store_true", help="for abbadingo and motifs, stop at the first guess")
    parser.add_argument("--limit", type=int, default=60, help="seconds that RPNI is given")
    parser.add_argument("--verbose", action="store_true", help="print the programs that are wrong on longer inputs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        TABLES[options.table](options, Path(folder))


if __name__ == "__main__":
    main()
