"""The solvers that bench_solver.py runs beside ours. Each takes linear legs, and starts from a given pose."""
