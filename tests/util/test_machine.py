"""`native` is keyed on what a GPU is, and not on where it sits. Files stand in for the driver's."""

import pytest

from crosstool_shim.util import machine
from crosstool_shim.util.system import System


@pytest.fixture
def gpus(project, monkeypatch):
    monkeypatch.setattr(machine, "_NVIDIA_DEVICES", ["/dev/null"])

    def key(slot, model):
        project.write({f"{slot}-{model}/{slot}/information": f"Model: \t {model}\nBus Location: \t {slot}\n"})
        monkeypatch.setattr(machine, "_NVIDIA_GPUS", str(project / f"{slot}-{model}"))
        return machine.nvidia_gpus(machine.query_beside(str(project / "bin/clang"), System()), System())

    return key


def test_with_no_query_the_model_decides(gpus):
    assert gpus("0000:01:00.0", "A100") == gpus("0000:81:00.0", "A100") != gpus("0000:01:00.0", "H100")


@pytest.mark.parametrize("query", ["nvptx-arch", "offload-arch"])
def test_clangs_own_query_decides(project, gpus, query):
    project.script(f"bin/{query}", "echo sm_80")
    assert gpus("0000:01:00.0", "A100") == gpus("0000:81:00.0", "A30") == "sm_80"
