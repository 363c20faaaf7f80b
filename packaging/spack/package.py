"""The Spack recipe. docs/install.md says how to add it to a repository."""

import os

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Restride(AutotoolsPackage):
    """Fuses tensor index operations, conversions and arithmetic, on CPUs and GPUs."""

    # The release tarball, in the folder where Spack is run or in a mirror.
    url = f"file://{os.getcwd()}/restride-0.2.0.tar.gz"
    manual_download = True

    license("Apache-2.0")

    version("0.2.0")

    variant("level_zero", default=True, description="Build the plugin for Intel GPUs")
    variant("opencl", default=False, description="Build the OpenCL plugin")
    variant("mpi", default=False, description="Build librestride-mpi")
    variant("fortran", default=False, description="Build the Fortran module")
    variant("hdf5", default=True, description="Read and write HDF5 and NetCDF-4 in the command")
    variant("zip", default=True, description="Read and write .npz in the command")
    variant("json", default=True, description="Read and write safetensors in the command")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2:")
    depends_on("libffi")
    depends_on("oneapi-level-zero@1.8:", when="+level_zero")
    depends_on("ocl-icd+headers", when="+opencl")
    depends_on("mpi", when="+mpi")
    depends_on("hdf5@1.10:", when="+hdf5")
    depends_on("libzip", when="+zip")
    depends_on("jansson", when="+json")
    depends_on("cmocka", type="test")

    def configure_args(self) -> list[str]:
        spec = self.spec
        return [
            *self.with_or_without("level-zero", variant="level_zero"),
            *self.with_or_without("opencl"),
            *self.with_or_without("mpi"),
            *self.with_or_without("fortran"),
            *self.with_or_without("hdf5"),
            *self.with_or_without("zip"),
            *self.with_or_without("json"),
            *([f"MPICC={spec['mpi'].mpicc}"] if spec.satisfies("+mpi") else []),
            "--with-cmocka" if self.run_tests else "--without-cmocka",
        ]
