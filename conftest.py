"""Settings for every test and doctest."""

import os

# Workers of ``pytest -n`` inherit these. With a thread per core in every worker, idle
# OpenMP and BLAS threads spin against each other and the tests take far longer.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ.setdefault(variable, "1")
