"""The scheduler alone, on fake actions. A fake tool writes its name and all that it read into each of its outputs."""

import functools
import os
from pathlib import Path

import pytest

from crosstool_shim.cache.local.store import Store
from crosstool_shim.execution.stages.guesses import Guesses
from crosstool_shim.execution.stages.scheduler import Scheduler
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import FOLDER, Action, Guess, StageInputs
from crosstool_shim.model.statistics import StageOutcome, Unsplittable
from crosstool_shim.util.process import Result


def tool(name, reads="", writes=None, *, ticks=1, says="", **fields):
    """It lasts for `ticks` rounds of the scheduler, and fails if it reads `bad`."""
    reads = reads.split()
    inputs = lambda: StageInputs([name, says, *(Path(path).read_text() for path in reads)])  # noqa: E731
    return Action(name, reads, (writes or name).split(), [name, str(ticks), says], inputs=inputs, **fields)


class FakeRun:
    is_our_descendant, observed = True, None

    def __init__(self, action, world, *, gives_up=False):
        self._action, self._world, self._ticks, self._gives_up = action, world, int(action.argv[1]), gives_up
        self.descriptors = [world.always_readable]

    def step(self, readable):
        action = self._action
        self._ticks -= 1
        if self._ticks > 0 or not all(map(os.path.exists, action.reads)):
            return False
        if not self._gives_up:
            read = ",".join(Path(path).read_text() for path in action.reads)
            for path in action.writes:
                Path(path).write_text(action.argv[2] or f"{action.name}({read})")
            self.observed = Result(int("bad" in read), b"", f"{action.name};".encode()), Accesses()
            self._world.log.append(f"-{action.name}")
        return True

    def end(self, signal_number):
        self._world.log.append(f"!{self._action.name}")
        return True


class World:
    """A budget, a cache and an executor, which log what they are asked to do."""

    outcome, lacking = StageOutcome.RAN, "a core"

    def __init__(self, folder):
        self.store = Store(str(folder / "cache"), 1 << 20, False)
        self.always_readable = os.open(os.devnull, os.O_RDONLY)
        self.cached, self.keys, self.held, self.cores, self.is_short_of_memory = {}, {}, 0, 1, False

    def run(self, *actions, cores=1, before=(), guesses=True):
        self.log, self.batches, self.outcomes, self.cores = [], [], {}, cores
        for path in (path for action in actions for path in action.writes):
            Path(path).unlink(missing_ok=True)
        wanted = Guesses(self.store, are_wanted=guesses)
        self.scheduler = Scheduler(actions, [*before, self], self, self, self._note, self, wanted)
        result = self.scheduler.run()
        assert self.held == 0
        return result

    def _note(self, action, observed, how, began):
        self.outcomes[action.name] = how

    def start(self, action):
        self.log.append(f"+{action.name}")
        return FakeRun(action, self)

    def may_have_room(self):
        return self.held < self.cores

    def request(self, peak):
        is_granted = self.may_have_room() and not (peak and self.held)
        self.held += is_granted
        return is_granted

    def release(self, grant):
        self.held -= 1

    def ran_out_of_memory(self, grant):
        return self.is_short_of_memory

    def find(self, actions, meanwhile):
        def restore(outputs):
            for path, text in outputs.items():
                Path(path).write_text(text)
            return Result(0), Accesses()

        self.batches.append([action.name for action in actions])
        self.keys.update({action.name: tuple(action.inputs().words) for action in actions})
        found = (self.cached.get(self.keys[action.name]) for action in actions)
        return [outputs and functools.partial(restore, outputs) for outputs in found]

    def save(self, action, result, found):
        if not result.status:
            self.cached[self.keys[action.name]] = {path: Path(path).read_text() for path in action.writes}

    def likely(self, action):
        """Any but 0 must run alone."""
        return action.likely_bytes()


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield (world := World(tmp_path))
    os.close(world.always_readable)


def started(world):
    return [each[1:] for each in world.log if each[0] == "+"]


def test_the_longest_chain_starts_first_and_messages_keep_the_drivers_order(world):
    result = world.run(tool("short", cost=3), tool("head", cost=1), tool("tail", "head", cost=5))
    assert started(world) == ["head", "tail", "short"]
    assert result.stderr == b"short;head;tail;"


@pytest.mark.parametrize(("cores", "log"), [(1, "+a -a +b -b"), (2, "+a +b -a -b")])
def test_no_more_run_than_the_budget_allows(world, cores, log):
    world.run(tool("a"), tool("b"), cores=cores)
    assert " ".join(world.log) == log


def test_only_what_an_edit_reaches_runs_again(world):
    for text in ("one", "two"):
        world.run(tool("source", says=text), tool("same", "source", says="same"), tool("last", "same"))
    assert (started(world), world.outcomes["last"]) == (["source", "same"], StageOutcome.REUSED)


def test_the_actions_that_are_ready_together_are_looked_up_together(world):
    world.run(tool("source"), tool("a", "source"), tool("b", "source"), tool("join", "a b"))
    assert world.batches == [["source"], ["a", "b"], ["join"]]


def test_one_that_fails_while_memory_is_short_runs_once_more_and_alone(world, capfd):
    world.is_short_of_memory = True
    result = world.run(tool("slow", ticks=5), tool("source", says="bad"), tool("fails", "source"), cores=4)
    assert (result.status, " ".join(world.log[3:])) == (1, "+fails -fails -slow +fails -fails")
    assert "memory ran out" in capfd.readouterr().err


def test_a_failure_stops_what_the_driver_would_have_run_after_it(world):
    actions = [tool("slow", ticks=5), tool("source", says="bad"), tool("fails", "source"), tool("later", ticks=9)]
    result = world.run(*actions, cores=4)
    assert (result.status, result.stderr) == (1, b"slow;source;fails;")
    assert "!later" in world.log


def test_an_action_expands_once_its_input_is_known(world):
    def expand(results):
        assert results["list"].stderr == b"list;"
        names = Path("list").read_text().split()
        return [*map(tool, names), tool("join", " ".join(names), "all")]

    world.run(tool("list", says="x y"), Action("parts", ["list"], ["all"], expand=expand), tool("last", "all"))
    assert Path("last").read_text() == "last(join(x(),y()))"


def test_a_result_is_stored_before_a_later_action_overwrites_it(world):
    world.run(tool("first", writes="file", says="old"), tool("again", "file", "file", says="new"), tool("other"))
    assert [outputs["file"] for outputs in world.cached.values() if "file" in outputs] == ["old", "new"]


def test_one_that_misses_expands_and_is_stored_as_a_whole(world):
    whole = tool("whole", writes="out")._replace(expand=lambda _: [tool("front"), tool("back", "front", "out")])
    assert world.run(whole).stderr == b"front;back;"
    world.run(whole)
    assert (world.log, world.outcomes, Path("out").read_text()) == ([], {"whole": "reused"}, "back(front())")


def test_a_reader_starts_on_a_draft_while_its_writer_is_at_work(world):
    guess = Guess(lambda: None, draft=lambda: b"same" if "+writer" in world.log else None)
    copy = Action("copy", ["writer"], ["copy"], guess=guess)
    world.run(tool("writer", says="same", ticks=9), copy, tool("reader", "copy"), cores=2)
    assert world.log == ["+writer", "+reader", "-reader", "-writer"]


def test_an_intermediate_file_that_nothing_writes_is_refused(world):
    with pytest.raises(Unsplittable):
        world.run(tool("a", f"{FOLDER}/unknown"))


def guessing(real, *, edit="", is_opened_late=False, reader_ticks=1):
    return [
        tool(f"maker{edit}", writes="real", says=real, ticks=5),
        Action("guess", ["real"], ["copy"], guess=Guess(lambda: ["unit"], is_opened_late=is_opened_late)),
        tool(f"reader{edit}", "copy", "read", ticks=reader_ticks),
        tool(f"last{edit}", "read", "last"),
    ]


def test_a_right_guess_lets_the_readers_run_beside_the_maker(world):
    world.run(*guessing("id"), cores=2)
    assert world.log[:3] == ["+maker", "-maker", "+reader"]
    world.run(*guessing("id", edit="2"), cores=2)
    assert world.log == ["+maker2", "+reader2", "-reader2", "+last2", "-last2", "-maker2"]


@pytest.mark.parametrize("reader_ticks", [1, 99], ids=["they have ended", "one is running"])
@pytest.mark.parametrize("old", ["old", "bad"], ids=["they worked", "they failed"])
def test_all_that_was_built_on_a_wrong_guess_is_done_again(world, old, reader_ticks):
    world.run(*guessing(old), cores=2)
    result = world.run(*guessing("new", edit="2", reader_ticks=reader_ticks), tool("apart", ticks=9), cores=3)
    assert (result.status, result.stderr, world.scheduler.wrong_guesses) == (0, b"maker2;reader2;last2;apart;", 1)
    assert Path("last").read_text() == "last2(reader2(new))"


def test_an_expansion_that_rests_on_a_wrong_guess_is_made_anew(world):
    part = Action("part", ["copy"], ["made"], expand=lambda _: [tool(Path("copy").read_text(), writes="made")])
    for real in ("old", "new"):
        result = world.run(*guessing(real)[:2], part, cores=2)
    assert (result.stderr, Path("made").read_text()) == (b"maker;new;", "new()")


def test_a_guess_takes_no_core_from_its_maker(world):
    world.run(*guessing("old"))
    world.run(*guessing("new", edit="2"))
    assert started(world) == ["maker2", "reader2", "last2"]


@pytest.mark.parametrize(("guesses", "second"), [(True, "+reader"), (False, "-maker")])
def test_with_no_guess_a_reader_that_opens_the_file_late_starts_early(world, guesses, second):
    world.run(*guessing("id", is_opened_late=True), cores=2, guesses=guesses)
    assert (world.log[1], started(world)) == (second, ["maker", "reader", "last"])
    assert Path("last").read_text() == "last(reader(id))"


def test_an_early_reader_gives_way_to_the_action_that_it_waits_for(world):
    maker, *rest = guessing("id", is_opened_late=True)
    world.run(maker, tool("large", "real", "real", likely_bytes=lambda: 1), *rest, cores=2)
    assert " ".join(world.log[:7]) == "+maker +reader -maker !reader +large -large +reader"


@pytest.mark.parametrize(("farm_does", "outcome"), [("run", "remote"), ("refuse", "ran"), ("give up", "ran")])
def test_an_action_that_a_farm_does_not_finish_runs_here(world, farm_does, outcome):
    class FakeFarm:
        outcome = StageOutcome.REMOTE

        def start(self, action):
            assert world.held == 0
            return None if farm_does == "refuse" else FakeRun(action, world, gives_up=farm_does == "give up")

    world.run(tool("a"), before=[FakeFarm()])
    assert (world.outcomes["a"], Path("a").read_text()) == (outcome, "a()")


def test_tools_end_and_start_while_a_server_is_asked(world, monkeypatch):
    find, (never, _) = world.find, os.pipe()

    def slowly(actions, meanwhile):
        if actions[0].name == "later":
            meanwhile(never)
            world.log.append("answered")
        return find(actions, meanwhile)

    monkeypatch.setattr(world, "find", slowly)
    world.run(tool("a", cost=9), tool("b", ticks=3), tool("c"), tool("later", "a", cost=9), cores=2)
    assert world.log.index("-b") < world.log.index("answered") > world.log.index("-c")
