# Needs Open MPI and mpi4py wherever it runs. `run: mpirun python3 pi.py` does the same.
name: pi
launcher: mpi
replicas: 2
processes: 2
install: false
run: python3 pi.py
