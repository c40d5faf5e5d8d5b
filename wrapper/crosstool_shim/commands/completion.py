"""`shim completion`: scripts that need no Python while they complete."""

from __future__ import annotations

from argparse import SUPPRESS, Namespace
from collections.abc import Iterator

from crosstool_shim.commands import output
from crosstool_shim.commands.syntax import COMMANDS, Command

_COMPILERS = "nvcc hipcc icpx gcc g++ clang clang++"
_FIRST_OPTIONS = "--explain --help --version"
_FOR_EXPLAIN = "--json --flag --rule -p"
#: With no match, the shell offers files.
_BASH = """\
_shim() {{
  local word="${{COMP_WORDS[COMP_CWORD]}}" options="" choices=""
  if [ "$COMP_CWORD" -eq 1 ]; then
    options="{first_options}" choices="{first_choices}"
  else
    case "${{COMP_WORDS[1]}}" in
{cases}
    esac
    [ "$COMP_CWORD" -eq 2 ] || choices=""
  fi
  case "$word" in -*) choices="$options" ;; esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _shim shim"""


def run(options: Namespace) -> int:
    as_bash = ["autoload -U +X bashcompinit && bashcompinit"] * (options.shell == "zsh") + [_bash()]
    output.print_lines(_fish() if options.shell == "fish" else as_bash)
    return 0


def _options(command: Command) -> list[str]:
    shown = (argument for argument in command.arguments if argument.options.get("help") != SUPPRESS)
    return ["--help", *(name for argument in shown for name in argument.names if name.startswith("-"))]


def _choices(command: Command) -> str:
    return " ".join(choice for argument in command.arguments for choice in argument.options.get("choices", ()))


def _bash() -> str:
    offers = {name: (" ".join(_options(command)), _choices(command)) for name, command in COMMANDS.items()}
    offers.update({"--explain": (_FOR_EXPLAIN, _COMPILERS), "help": ("", " ".join(COMMANDS))})
    cases = (f'      {name}) options="{flags}" choices="{words}" ;;' for name, (flags, words) in offers.items())
    first = " ".join([*COMMANDS, "help", _COMPILERS])
    return _BASH.format(first_options=_FIRST_OPTIONS, first_choices=first, cases="\n".join(cases))


def _fish() -> Iterator[str]:
    first = "complete -c shim -n 'test (count (commandline -opc)) -eq 1' -f"
    yield f"{first} -a '{_COMPILERS}' -d compiler"
    yield from (f"{first} -l {option[2:]}" for option in _FIRST_OPTIONS.split())
    for name, command in COMMANDS.items():
        yield f"{first} -a {name} -d '{command.summary}'"
        inside = f"complete -c shim -n '__fish_seen_subcommand_from {name}'"
        yield from (f"{inside} -l {option[2:]}" for option in _options(command) if option.startswith("--"))
        if choices := _choices(command):
            yield f"{inside} -a '{choices}'"
