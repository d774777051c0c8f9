"""Builds the last commit of the checkout that holds this file. It needs Spack 1.0 or later."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Fatlink(CMakePackage):  # type: ignore[misc]
    """Compiler launcher and device linker that builds HIP and CUDA code faster."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("Apache-2.0 WITH LLVM-exception")

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")

    depends_on("curl@7.75:")
    depends_on("fmt@9:")
    depends_on("llvm@19:")
    depends_on("lz4 libs=shared")
    depends_on("zlib-api")
    depends_on("zstd libs=shared")
    depends_on("python@3.9:", type="run")

    for platform in ("darwin", "freebsd", "windows"):
        conflicts(f"platform={platform}", msg="fatlink runs only on Linux")

    def cmake_args(self) -> list[str]:
        return [
            self.define("LLVM_DIR", self.spec["llvm"].prefix.lib.cmake.llvm),
            self.define("FATLINK_STATIC", False),
            self.define("FATLINK_GRPC", False),
            self.define("FATLINK_BUILD_TESTS", False),
        ]
