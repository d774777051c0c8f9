"""Each way to get fatlink builds an example."""

import shlex
import shutil
import sys

from caches.servers import Unreliable
from support import toolchain

BUILDING = "building the driver"


def expect_remote_cache(ws, fatlink):
    """What the launcher compiles on one machine, it reuses on another whose own cache is empty."""
    ws.write("a.cu", "__global__ void twice(float* x) { *x *= 2; }")
    with Unreliable() as server:
        env = {"FATLINK_REMOTE_CACHE": server.url, "no_proxy": "127.0.0.1", "FATLINK_LOG": 1}
        assert "read and written" in ws.run(fatlink, "cache", "--check-remote", env=env).stdout
        for outcome in ("compiled", "reused"):
            env["FATLINK_CACHE_DIR"] = ws / outcome
            log = ws.run(fatlink, toolchain.nvcc(), "-c", "a.cu", env=env).stderr
            assert log.startswith(f"fatlink: {outcome}:")
            ws.run(fatlink, "cache", "--flush", env=env)


def test_an_install_works_after_it_is_moved(ws, examples, build_example):
    ws.run("cmake", "--install", toolchain.ROOT / "build/release", "--prefix", ws / "first")
    moved = (ws / "first").rename(ws / "moved here")
    package = ws.run(moved / "bin/fatlink", "--cmake-dir").stdout.strip()
    assert package == str(moved / "lib/cmake/fatlink")
    build_example(examples / "find_package", f"-Dfatlink_DIR={package}", arch="sm_80")


def test_the_archive_and_the_deb_hold_one_working_install(ws, examples, build_example):
    ws.run("cpack", "--config", toolchain.ROOT / "build/release/CPackConfig.cmake", "-B", "out")
    (archive,) = ws.path.glob("out/fatlink-*.tar.gz")
    (deb,) = ws.path.glob("out/fatlink_*.deb")
    ws.run("tar", "xf", archive)
    ws.run("dpkg-deb", "--extract", deb, "root")
    ws.run("diff", "-r", archive.name.removesuffix(".tar.gz"), "root/usr")

    depends = ws.run("dpkg-deb", "--field", deb, "Depends").stdout
    assert "python3" in depends
    assert "llvm" not in depends
    assert "libcurl" in depends
    assert "libgrpc" in depends
    expect_remote_cache(ws, ws / "root/usr/bin/fatlink")
    build_example(examples / "find_package", f"-DCMAKE_PREFIX_PATH={ws / 'root/usr'}")


def test_fetch_content_builds_the_driver_once(
    ws, examples, build_example, repository, driver_options
):
    options = [
        f"-DFATLINK_URL=file://{repository}",
        f"-DFATLINK_DRIVER_OPTIONS={';'.join(driver_options)}",
    ]
    assert BUILDING in build_example(examples / "fetch_content", *options, arch="sm_80")
    assert BUILDING not in ws.run("cmake", "build").stdout
    assert "Building" not in ws.run("cmake", "--build", "build").stdout


def test_add_subdirectory_serves_find_package_too(
    ws, examples, build_example, repository, driver_options
):
    source = examples / "add_subdirectory"
    shutil.copytree(repository, source / "third_party/fatlink")
    with (source / "CMakeLists.txt").open("a") as file:
        file.write("find_package(fatlink 0.1 REQUIRED)\n")
    build_example(source, f"-DFATLINK_DRIVER_OPTIONS={';'.join(driver_options)}", arch="sm_80")


def test_a_driver_that_cannot_be_built_names_what_it_needs(ws, examples, repository):
    source = examples / "add_subdirectory"
    shutil.copytree(repository, source / "third_party/fatlink")
    broken = "-DFATLINK_DRIVER_OPTIONS=-DCMAKE_CXX_COMPILER=no-such-compiler"
    error = ws.run("cmake", "-S", source, "-B", "build", broken, ok=False).stderr
    assert "libfmt-dev" in error
    assert "no-such-compiler" in error


def test_pip_installs_from_a_git_url_and_from_the_wheel(
    ws, examples, build_example, repository, driver_options, packaging_tools
):
    pip = [packaging_tools / "python", "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir"]
    # Another CMake would order the flags differently, and miss the cache.
    environment = {
        "CMAKE_ARGS": shlex.join(each for each in driver_options if "GRPC" not in each),
        "CMAKE_EXECUTABLE": shutil.which("cmake"),
    }
    ws.run(*pip, "wheel", *offline, f"git+file://{repository}", env=environment)
    (wheel,) = ws.path.glob("fatlink-*-py3-none-linux_*.whl")
    ws.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    ws.run(*pip, "--python", "venv/bin/python", "install", *offline, wheel)

    fatlink = ws / "venv/bin/fatlink"
    assert ws.run(fatlink, "--version").stdout.split()[1] == wheel.name.split("-")[1]
    assert ws.run(fatlink, "generate", toolchain.ROOT / "kernels/spec.py", "--list").stdout
    expect_remote_cache(ws, fatlink)
    farm = {"FATLINK_REMOTE_EXECUTOR": "grpc://127.0.0.1:1"}
    said = ws.run(fatlink, "cache", "--check-remote", env=farm, ok=False).stderr
    assert "built without gRPC; install" in said
    assert (ws / "venv/share/man/man1/fatlink.1").is_file()
    ws.run("venv/bin/python", "-c", "from fatlink import Axis, Library")
    package = ws.run(fatlink, "--cmake-dir").stdout.strip()
    build_example(examples / "find_package", f"-Dfatlink_DIR={package}")
