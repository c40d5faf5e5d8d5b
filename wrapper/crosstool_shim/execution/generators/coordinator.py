"""Decides which generators run, and when."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.config.generator import Generator, overlap
from crosstool_shim.execution.generators import claims, waiting
from crosstool_shim.execution.generators.claims import Claim, ForeignClaim
from crosstool_shim.execution.generators.waiting import Cycle
from crosstool_shim.model.possible_inputs import PossibleInputs
from crosstool_shim.util.errors import Interrupted, UserError
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.locks import LockFile

MAX_DEPTH = 32


class Coordinator:
    def __init__(self, context: Context, lock_dir: LockDir | None) -> None:
        """Without a lock folder it can only answer questions."""
        self.context = context
        self._lock_dir = lock_dir
        self.declared = [Generator.of(fields, context.system) for fields in context.settings.generators]
        self.enclosing = waiting.enclosing()
        #: The generators not to wait for: those that we run under, and those dropped to break a cycle.
        self._passed_over = {identity for identity, _, _ in self.enclosing}
        #: Each runs once at most, even if that leaves it stale.
        self._ran: set[str] = set()
        self._certain = True
        #: Whether a generator ran, here or while we waited.
        self.acted = False

    @property
    def lock_dir(self) -> LockDir:
        if self._lock_dir is None:
            raise UserError("generators need a folder for their locks. Set SHIM_LOCK_DIR to one that can be written.")
        return self._lock_dir

    def needed_by(self, inputs: PossibleInputs) -> list[Generator]:
        return [each for each in self.declared if each.id not in self._passed_over and inputs.needs(each._asdict())]

    def _suppliers_of(self, generator: Generator) -> list[Generator]:
        return [each for each in self.declared if each.id != generator.id and overlap(each.outputs, generator.inputs)]

    def in_order(self, generators: Sequence[Generator]) -> list[Generator]:
        """With all that they depend on, each after its suppliers. Raises Cycle."""
        ordered: dict[str, Generator] = {}

        def visit(generator: Generator, path: list[Generator]) -> None:
            if generator.id in (ids := [each.id for each in path]):
                raise Cycle([each.name for each in (*path[ids.index(generator.id) :], generator)])
            if generator.id not in ordered:
                for supplier in self._suppliers_of(generator):
                    visit(supplier, [*path, generator])
                ordered[generator.id] = generator

        for generator in generators:
            visit(generator, [])
        return list(ordered.values())

    def admit(self, inputs: PossibleInputs) -> LockFile:
        """Returns once all that the compile may read is up to date. It stays so while the lock file is held."""
        needed = self.needed_by(inputs)
        ids = [each.id for each in needed]
        exempt = [each.id for each in self.declared if each.only_for and each.id not in ids]
        while True:
            ignored = [*exempt, *self._passed_over]
            lock_file = self.lock_dir.create(
                Topic.COMPILES, {"inputs": inputs.fields, "needs": ids, "ignores": ignored}
            )
            obstacle = next(self._obstacles(inputs, needed, ignored), None)
            if obstacle is None:
                return lock_file
            # No compile holds anything while it waits, so only generators can be part of a cycle.
            lock_file.remove()
            self.acted = True
            generator = obstacle.generator if isinstance(obstacle, ForeignClaim) else obstacle
            self._certain = not self.enclosing or inputs.mentions(generator.outputs)
            try:
                if isinstance(obstacle, ForeignClaim) and obstacle.is_live:
                    self._wait_for(obstacle)
                else:
                    self.bring_up_to_date(generator)
            except Cycle:
                if self._certain:
                    raise
                self._passed_over.add(generator.id)

    def _obstacles(
        self, inputs: PossibleInputs, needed: list[Generator], ignored: list[str]
    ) -> Iterator[ForeignClaim | Generator]:
        needed = [each for each in needed if each.id not in ignored]
        ids = [each.id for each in needed]
        posted = [each for each in claims.posted(self.lock_dir) if each.generator.id not in ignored]
        relevant = [each for each in posted if each.generator.id in ids or inputs.may_read(each.generator.outputs)]
        # Those that no one has begun come first, so that racing compiles run unrelated generators side by side.
        begun = [each.generator.id for each in relevant if each.is_live]
        stale = [each for each in needed if any(map(self._is_stale, self.in_order([each])))]
        yield from (each for each in stale if each.id not in begun)
        yield from relevant

    def _is_stale(self, generator: Generator) -> bool:
        return generator.id not in self._ran and bool(generator.why_stale())

    def bring_up_to_date(self, generator: Generator) -> None:
        ids = [identity for identity, _, _ in self.enclosing]
        for each in self.in_order([generator]):
            if each.id not in ids:
                self._run_if_stale(each)
            elif generator.source:
                raise Cycle([*(name for _, name, _ in self.enclosing[ids.index(each.id) :]), generator.name, each.name])

    def _run_if_stale(self, generator: Generator) -> None:
        if not self.lock_dir.names(Topic.GENERATORS) and not self._is_stale(generator):
            return None
        while True:
            with_claims = self.lock_dir.hold(Topic.NAMES, "claims")
            others = [each for each in claims.posted(self.lock_dir) if each.generator.id not in self._passed_over]
            rivals = [each for each in others if overlap(each.generator.outputs, generator.outputs)]
            suppliers = [
                each for each in others if each not in rivals and overlap(each.generator.outputs, generator.inputs)
            ]
            if not (in_the_way := [*(each for each in rivals if each.is_live), *suppliers]):
                break
            with_claims.close()
            if in_the_way[0].is_live:
                self._wait_for(in_the_way[0])
            else:
                # Otherwise two killed generators could each make us run the other first.
                self._passed_over.add(generator.id)
                self._run_if_stale(in_the_way[0].generator)
                self._passed_over.remove(generator.id)
        unfinished_since = min((each.unfinished_since for each in rivals), default=0)
        if not unfinished_since and not self._is_stale(generator):
            return with_claims.close()
        claim = Claim(self.lock_dir, generator, unfinished_since)
        for rival in rivals:
            rival.forget()
        with_claims.close()
        return self._run(generator, claim, unfinished_since)

    def _run(self, generator: Generator, claim: Claim, unfinished_since: int) -> None:
        from crosstool_shim.execution.generators.running import GeneratorFailure, GeneratorRun

        chain = [*self.enclosing, [generator.id, generator.name, generator.command]]
        if len(chain) > MAX_DEPTH:
            raise Cycle([name for _, name, _ in chain[-4:]])
        self._wait_for_readers(generator)
        self._ran.add(generator.id)
        claim.begin()
        try:
            GeneratorRun(generator, self.context, waiting.variable_for(chain), unfinished_since, claim.lock).perform()
        except GeneratorFailure as failure:
            claim.end(f"{failure}\n{failure.printed}".strip())
            raise
        except Interrupted:
            claim.end(f"{generator.title} was interrupted.")
            raise
        claim.end()

    def _wait_for_readers(self, generator: Generator) -> None:
        """Compiles that start from now on see our claim, and wait."""
        for lock_file, reader in self.lock_dir.live(Topic.COMPILES):
            inputs = PossibleInputs(self.context.system, **reader["inputs"])
            ignored = {generator.id, generator.source} & set(reader["ignores"])
            if not ignored and (generator.id in reader["needs"] or inputs.may_read(generator.outputs)):
                what = f"`{inputs.title}` in {inputs.cwd}, which may be reading {generator.name}"
                waiting.until(lambda: not lock_file.is_held(), what, self.context.settings)  # noqa: B023

    def _wait_for(self, other: ForeignClaim) -> None:
        inside = [[identity, name] for identity, name, _ in self.enclosing]
        wait = {"inside": inside, "for": other.generator.id, "name": other.generator.name, "certain": self._certain}
        lock_file = self.lock_dir.create(Topic.WAITS, wait) if inside else None

        def done() -> bool:
            if lock_file:
                waiting.check_for_cycle(self.lock_dir, wait)
            return other.is_over()

        try:
            waiting.until(done, other.generator.title, self.context.settings)
        finally:
            if lock_file:
                lock_file.remove()
        if other.failure:
            raise UserError(other.failure)

    def inputs_behind(self, inputs: PossibleInputs, needed: Sequence[Generator]) -> list[str]:
        """What the build system must watch, for the generators whose outputs the finished compile read."""
        read = [
            each
            for each in needed
            if each.only_for
            or inputs.listed_target
            or inputs.depfile_names(each.outputs)
            or inputs.leads_to(each.outputs, inputs.unlisted)
        ]
        paths = (path for each in self.in_order(read) for path in (*each.input_paths(), each.source.rpartition(":")[0]))
        return [path for path in dict.fromkeys(paths) if os.path.exists(path)]
