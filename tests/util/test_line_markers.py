from crosstool_shim.util import line_markers


def moved(text, moves):
    return b"".join(line_markers.moved(text, moves))


def test_only_markers_move_and_each_moves_once():
    text = b'# 1 "/a/x"\n#line 2 "/b/x"\n# 3 "/a/in/x" 1\n# 4 "/ab/x"\nf("/a/x"); # 5 "/a/x"\n'
    expected = b'# 1 "/b/x"\n#line 2 "/a/x"\n# 3 "/c/x" 1\n# 4 "/ab/x"\nf("/a/x"); # 5 "/a/x"\n'
    assert moved(text, {"/a/in": "/c", "/a": "/b", "/b": "/a"}) == expected
    assert moved(text, {}) == text


def test_no_marker_is_lost_between_two_pieces():
    text = b'# 12 "/a/x"\nint x;\n' * 100_000 + b'# 1 "/a/last"'
    assert len(list(line_markers.pieces(text))) > 3
    assert moved(text, {"/a": "/other"}) == text.replace(b"/a/", b"/other/")
