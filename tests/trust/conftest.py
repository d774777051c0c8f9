import pytest

from trust.vendors import AMD, NVIDIA


@pytest.fixture(params=[AMD, NVIDIA], ids=["amd", "nvidia"])
def vendor(request):
    request.param.compiler()
    return request.param


@pytest.fixture
def amd():
    """For what is the same for both vendors: this compiler starts fastest."""
    AMD.compiler()
    return AMD
