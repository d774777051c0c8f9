"""Configures and builds a project that uses the installed package."""

from support import toolchain


class CMakeProject:
    """source and build are relative to the workspace. Options are those of Workspace.run."""

    def __init__(self, ws, source=".", build="build", generator="Ninja"):
        self.ws = ws
        self.source_dir = ws / source
        self.build_dir = ws / build
        self.generator = generator

    def configure(self, *args, **options):
        directories = ["-S", self.source_dir, "-B", self.build_dir]
        package = f"-DCMAKE_PREFIX_PATH={toolchain.PREFIX}"
        return self.ws.run("cmake", "-G", self.generator, *directories, package, *args, **options)

    def build(self, *targets, jobs=2, **options):
        """The result's stdout lists every command that ran."""
        selection = ["--target", *targets] if targets else []
        command = ["cmake", "--build", self.build_dir, "--verbose", "-j", jobs, *selection]
        return self.ws.run(*command, **options)
