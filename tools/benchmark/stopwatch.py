"""Run a command, and print its elapsed and processor seconds, peak memory and output as JSON.

A child's peak memory starts at its parent's, so the benchmark, with JAX loaded, needs this small process in between.
"""

import json
import os
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    if cores := os.environ.get("BENCHMARK_CORES"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    began = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - began
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    memory, processor = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime
    print(json.dumps({"seconds": seconds, "processor": processor, "memory": memory, "output": done.stdout}))
    sys.exit(done.returncode)
