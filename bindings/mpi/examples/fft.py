"""A 3-D Fourier transform of an array in pencils, checked against NumPy's on one process.

mpirun -n 4 python fft.py
"""

import numpy as np
from mpi4py import MPI
from restride import mpi

comm = MPI.COMM_WORLD
shape = (24, 18, 20)
field = np.random.default_rng(1).normal(size=shape).astype(complex)

# along[k] keeps axis k whole, and cuts the other two.
along = [mpi.pencils(comm, shape, complex, axes) for axes in ((1, 2), (0, 2), (0, 1))]
to_second = mpi.Plan("x", x=along[0], out=along[1])
to_third = mpi.Plan("x", x=along[1], out=along[2])

part = np.fft.fft(field[along[0].index], axis=0)
part = np.fft.fft(to_second(part), axis=1)
part = np.fft.fft(to_third(part), axis=2)

agrees = comm.allreduce(np.allclose(part, np.fft.fftn(field)[along[2].index]), MPI.LAND)
if comm.rank == 0:
    print("the transform is", "right" if agrees else "wrong")
