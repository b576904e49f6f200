# The programs that the benchmarks in this folder run.
