"""A failed command, and what its messages name, in the words of any of the compilers and linkers."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence

from crosstool_shim.compilers import probes
from crosstool_shim.compilers.installation import in_use
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.compilers.link import inputs
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.model.arguments import values_of
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language

_MISSING_HEADER = r"""fatal error: (.+?): No such file|error: '(.+?)' file not found|cannot open source file "(.+?)\""""
_MISSING_LIBRARY = r"(?:cannot find|unable to find library) -l(?::lib)?([\w+-]+)|library not found: ([\w+-]+)"
_MISSING_TOOL = (
    r"""([\w+.-]+): (?:command )?not found|/(cicc|ptxas|cudafe\+\+|fatbinary|nvlink|tileiras): No such file"""
    r"""|Executable "(?:\S*/)?([\w+.-]+)" doesn't exist|(libdevice\.10\.bc)"""
)
_NAME, _SCOPE = r"(?P<name>\w+)", r"(?:(?:const|struct|class|using|typedef) )*(?:::)?(?P<scope>\w+)[^'\"\n]*"
_UNDEFINED = (
    # cudafe++ and cicc
    rf'identifier "{_NAME}" is undefined',
    rf"error: {_NAME} is not a template",
    rf'(?:namespace|class) "{_SCOPE}" has no member (?:class )?"{_NAME}"',
    # gcc
    rf"'{_NAME}' (?:was not declared|has not been declared|does not name a type|undeclared)",
    rf"'(?P<scope>\w+)::{_NAME}' has not been declared",
    rf"(?:implicit declaration of function|unknown type name) '{_NAME}'",
    rf"'{_NAME}' (?:is not a member of|in namespace) '{_SCOPE}'",
    rf"'{_SCOPE}'(?: {{aka '[^'\n]*'}})? has no member named '{_NAME}'",
    # clang
    rf"(?:undeclared identifier|undeclared function|no template named) '{_NAME}'(?! in )",
    rf"no (?:member|type|template) named '{_NAME}' in (?:namespace )?'{_SCOPE}'",
)
_LANGUAGES = {Language.CUDA: Product.CUDA, Language.HIP: Product.ROCM}


class Failure:
    def __init__(self, text: str, job: Job, compiler: str, facts: Facts) -> None:
        self.text, self.job, self.compiler, self.facts = text, job, compiler, facts
        self.context, self.system = facts.context, facts.system
        self.is_configure_probe = probes.is_configure_probe(job, self.context.base_dirs.cwd)

    @property
    def missing_headers(self) -> list[str]:
        return self._found(_MISSING_HEADER)

    @property
    def missing_libraries(self) -> list[str]:
        return self._found(_MISSING_LIBRARY)

    @property
    def missing_tools(self) -> list[str]:
        return self._found(_MISSING_TOOL) + (["ockl.bc"] if "cannot find ROCm device library;" in self.text else [])

    @functools.cached_property
    def errors(self) -> list[str]:
        """Each with its notes, and the lines that it quotes."""
        messages = re.split(r"(?m)^(?=\S[^\n]*: (?:fatal |catastrophic )?(?:error|warning)\b)", self.text)
        return [each for each in messages if re.match(r"[^\n]*: (?:fatal |catastrophic )?error\b", each)]

    @functools.cached_property
    def undefined(self) -> list[str]:
        """A member comes after the first word of its scope, as in `cub::Sum`."""
        lines = "\n".join(error.partition("\n")[0] for error in self.errors)
        found = (each.groupdict() for pattern in _UNDEFINED for each in re.finditer(pattern, lines))
        return list(dict.fromkeys("::".join(filter(None, [each.get("scope"), each["name"]])) for each in found))

    @functools.cached_property
    def products(self) -> list[Product]:
        """Those that the command may be meant for."""
        if own := in_use.of_compiler(self.compiler, self.context):
            return [own.product]
        if by_language := [_LANGUAGES[each] for each in _LANGUAGES if each in self.facts.languages(self.job)]:
            return by_language
        is_for_amd = any(macro.startswith("__HIP_PLATFORM_AMD__") for macro in values_of(self.job.args, "-D"))
        return [Product.ROCM] if is_for_amd else list(Product)

    @property
    def include_folders(self) -> list[str]:
        """Those that come before a toolkit's own."""
        variables = filter(None, self.system.variable("CPATH").split(":"))
        return [*values_of(self.job.args, "-I"), *variables]

    @property
    def named_folders(self) -> list[str]:
        args = self.job.args
        roots = (f"{root}/include" for root in values_of(args, "--cuda-path", "--rocm-path", "--hip-path"))
        later = values_of(args, "-isystem", "-idirafter")
        return [*roots, *self.include_folders, *later, *inputs.given_folders(args, self.system)]

    def installation(self, product: Product) -> Installation | None:
        # A configure script that has named no toolkit must get the plain answer.
        may_search = not self.is_configure_probe
        return in_use.find(product, self.compiler, self.named_folders, self.context, may_search=may_search)

    def installations(self) -> Iterator[Installation]:
        return filter(None, map(self.installation, self.products))

    def tried(self, advice: str, flags: Sequence[str] = (), compiler: str = "") -> str:
        """The advice, with word that it works. Empty if it changes nothing."""
        return self.facts.trial(self.job, self.text, flags, compiler).verdict(advice)

    def _found(self, pattern: str) -> list[str]:
        names = (next(filter(None, found.groups())) for found in re.finditer(pattern, self.text))
        return list(dict.fromkeys(map(os.path.normpath, names)))
