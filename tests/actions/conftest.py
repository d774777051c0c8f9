from verify.conftest import compiler  # noqa: F401
