"""Sources that put a marker in the object, so that a test can tell which input was compiled."""

SHOW = 'char on_host[] = "marker-" VALUE;\n'

OLD, NEW = '#define VALUE "old"\n', '#define VALUE "new"\n'


def follows(project, command, change, *, new=b"marker-new"):
    """The object follows `change`, and hits before and after it. Returns the reasons for the miss."""
    assert project.build(*command) == "miss", project.last("main.o")
    assert new not in project.read("main.o")
    assert project.build(*command) == "hit", project.last("main.o")
    change()
    assert project.build(*command) == "miss", project.last("main.o")
    assert new in project.read("main.o")
    reasons = " ".join(project.last("main.o").reasons)
    assert project.build(*command) == "hit", project.last("main.o")
    return reasons
