import os
from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage

CHECKOUT = Path(__file__).resolve().parents[6]


class Jobwatt(CMakePackage):
    """What a computing job cost in energy and resources."""

    # The checkout that holds this recipe. A site's copy of the recipe names its own clone here.
    git = CHECKOUT.as_uri()

    license("MIT")

    version("main", branch="main")

    variant(
        "extras", default=True, description="Build all commands, and not only those that measure"
    )
    variant("python", default=True, description="Build the Python module")
    variant("slurm", default=False, description="Build the Slurm plugin")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="jobwatt needs C++20 as GCC 12 has it")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("boost@1.75:")
    depends_on("cereal")
    depends_on("cli11")
    depends_on("eigen@3.4:")
    depends_on("fmt@9:")
    depends_on("iconv")
    depends_on("nlohmann-json@3.11:")
    depends_on("pugixml")
    depends_on("tomlplusplus")
    depends_on("xxhash")
    depends_on("zstd")

    with when("+extras"):
        depends_on("cairo+fc+ft+png+svg")
        depends_on("curl")
        depends_on("elfutils")
        depends_on("hdf5@1.10.7:~mpi")
        depends_on("ncurses")
        depends_on("npm", type="build")
        depends_on("openssl")
        depends_on("postgresql+client_only")
        depends_on("sqlite")
        depends_on("zlib-api")

    extends("python@3.9:", when="+python")
    depends_on("slurm", when="+slurm")

    def cmake_args(self):
        spec = self.spec
        arguments = [
            self.define("CMAKE_UNITY_BUILD", True),
            self.define("CMAKE_UNITY_BUILD_BATCH_SIZE", "0"),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_Python", spec.satisfies("~python")),
            self.define("JOBWATT_CORE_ONLY", spec.satisfies("~extras")),
            self.define(
                "JOBWATT_SLURM_INCLUDE_DIR",
                spec["slurm"].prefix.include if spec.satisfies("+slurm") else False,
            ),
        ]
        if spec.satisfies("+python"):
            folder = os.path.relpath(python_platlib, self.prefix)
            arguments.append(self.define("JOBWATT_INSTALL_PYTHONDIR", folder))
        return arguments
