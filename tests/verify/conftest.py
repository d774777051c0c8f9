import pytest

from verify import verifying


@pytest.fixture(params=[verifying.clang, verifying.nvcc], ids=["amd", "nvidia"])
def compiler(request):
    return request.param()
