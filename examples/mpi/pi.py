"""Integrates 4 / (1 + x²) from 0 to 1, each process taking its share of the strips."""

from mpi4py import MPI

STRIPS = 100_000

world = MPI.COMM_WORLD
midpoints = ((strip + 0.5) / STRIPS for strip in range(world.rank, STRIPS, world.size))
share = sum(4 / (1 + x * x) for x in midpoints) / STRIPS
total = world.allreduce(share)
hosts = world.gather(MPI.Get_processor_name())
if world.rank == 0:
    print(f"pi is {total:.8f}, by {world.size} processes on {', '.join(sorted(set(hosts)))}")
