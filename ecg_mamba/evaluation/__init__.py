"""The experiments: their recipes, the runs that they need, their scores and their reports."""

EXPERIMENTS = (
    "reconstruction",
    "ablation",
    "robustness",
    "length",
    "data-size",
    "downstream",
    "qt-benchmark",
    "probe",
)
