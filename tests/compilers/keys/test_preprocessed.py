"""Line markers are read in pieces, and none is lost at a piece's edge."""

import pytest

from crosstool_shim.compilers.keys.preprocessed import Preprocessed


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_marker_of_a_long_text_counts_once(ending):
    paths = [f"/top/{number}.h" for number in range(50_000)]
    text = "".join(f'# 1 "{path}" 1{ending}' for path in paths)
    assert list(Preprocessed(text.encode()).files) == paths
    assert not Preprocessed(text.encode()).mentions("/top")
    assert Preprocessed(f'{text}auto name = "/top/a.c";'.encode()).mentions("/top")
