import sys

import pandas as pd
import threadpoolctl

from benchmarks import clusters, command, explain, features, outliers, page, reading, scale, scaling, subtypes, sweep
from distperm.clusters import resources

BENCHMARKS = {
    "explain": explain.in_memory,
    "command": command.whole_command,
    "first-run": command.first_run,
    "shapes": explain.shapes,
    "outliers": outliers.against_numpy,
    "max-t": outliers.against_multtest,
    "outliers-default": outliers.default_method,
    "outliers-release": outliers.against_release,
    "statistics": features.statistics,
    "steps": features.steps_and_rules,
    "readers": reading.readers,
    "ingest": reading.against_pandas,
    "subtypes": subtypes.against_pvclust,
    "mixture": subtypes.large_mixture,
    "page": page.opening,
    "sweep": sweep.in_python,
    "workers": clusters.scaling,
    "tasks": clusters.cost_per_task,
    "scale": scale.pan_cancer,
    "scaling": scaling.on_many_workers,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    blas = [f"{pool['internal_api']} ({pool.get('architecture')})" for pool in threadpoolctl.threadpool_info()]
    print(f"{resources.cores()} cores; BLAS: {', '.join(sorted(set(blas)))}")
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}: {BENCHMARKS[name].__doc__}\n", flush=True)
        print(pd.DataFrame(BENCHMARKS[name]()).T.to_string(float_format="{:.3g}".format, na_rep=""), flush=True)
