"""What HIP 5.2 can't do. test_releases.py runs these."""

from crosstool_shim.util import bundles
from support import HIPCC, Project


def test_a_path_inside_compressed_hip_code_keeps_the_object_to_its_checkout(tmp_path):
    text = "#include <hip/hip_runtime.h>\n#include <cassert>\n__global__ void k(int *p) { assert(*p); }\n"
    outcomes = []
    for name in ("first", "first", "second"):
        project = Project(tmp_path, name).write({"shim.yaml": "project: one", "a.hip": text})
        outcomes.append(project.build(*HIPCC.command("--offload-compress", source=project / "a.hip")))
        assert f"/{name}/a.hip".encode() in bundles.unpacked(project.read("main.o"))
    assert outcomes == ["miss", "hit", "miss"]
