"""gcc's dialect, which clang, hipcc, icpx and compute++ speak too.

A row is needed only where an option takes a separate value, has other spellings, or has a property.
The families at the end catch the rest.
"""

from crosstool_shim.model.arguments import Form, Option, Trait
from crosstool_shim.model.option_table import Table, rows
from crosstool_shim.model.statistics import Refusal

FLAG, JOINED, SEPARATE, EQUALS = Form.FLAG, Form.JOINED, Form.SEPARATE, Form.EQUALS
EITHER = JOINED | SEPARATE
RECORDS_COMMAND = Trait.RAW_PATHS | Trait.OUTPUT_IN_OBJECT

_PHASES = [
    *rows("-c|--compile -S|--assemble -E|--preprocess -fsyntax-only -emit-llvm --genco -sycl -sycl-driver"),
    *rows("-M|--dependencies -MM|--user-dependencies", FLAG, Trait.DEPFILE),
    *rows("-o|--output", EITHER, Trait.NAMES_OUTPUT),
    *rows("-x|--language", EITHER),
    *rows(
        "--version --help -help --target-help -dumpversion -dumpfullversion -dumpmachine -dumpspecs", FLAG, Trait.PROBE
    ),
    *rows("--short-version --cxxflags --ldflags", FLAG, Trait.PROBE),
    *rows("-print- --print- --help=", JOINED, Trait.PROBE),
    *rows(
        "-v|--verbose -### -H|--trace-includes -Q -time -ftime-report -fmem-report", FLAG, 0, Refusal.REPORTS_ON_THE_RUN
    ),
]

_PREPROCESSOR = [
    *rows("-D|--define-macro -U|--undefine-macro -A|--assert", EITHER),
    *rows("-I|--include-directory -iquote -isystem -idirafter|--include-directory-after", EITHER, Trait.PATH),
    *rows("-include|--include -imacros|--imacros -isystem-after -cxx-isystem -F -iframework", EITHER, Trait.PATH),
    *rows("-iprefix|--include-prefix -iwithprefix|--include-with-prefix|--include-with-prefix-after", EITHER),
    *rows("-iwithprefixbefore|--include-with-prefix-before -imultilib -imultiarch -iwithsysroot", EITHER),
    *rows("-include-pch", SEPARATE, Trait.PATH),
    # Without -fmodules these only check which headers are included, as Bazel's layering_check does.
    *rows("-fmodule-map-file", EQUALS, Trait.PATH),
    *rows("-fmodule-name", EQUALS),
    *rows("-fmodules-strict-decluse -fmodules-decluse -fmodule-map-file-home-is-cwd"),
    # C++20's modules. `gcc.key` says when they are cached.
    *rows("-fmodules-ts"),
    *rows("-fmodule-mapper -fmodule-file -fprebuilt-module-path -fdeps-format -fdeps-file -fdeps-target", EQUALS),
    *rows("-isysroot -B|--prefix", EITHER, Trait.SYSROOT),
    *rows("--sysroot --gcc-toolchain --gcc-install-dir -target|--target", SEPARATE | EQUALS, Trait.SYSROOT),
    *rows("-stdlib|--stdlib", EQUALS, Trait.SYSROOT),
    *rows("-nostdinc|--no-standard-includes -nostdinc++ -undef -trigraphs|--trigraphs -fpreprocessed"),
    *rows("-MD|--write-dependencies -MMD|--write-user-dependencies -MP", FLAG, Trait.DEPFILE),
    *rows("-MG|--print-missing-file-dependencies", FLAG, Trait.DEPFILE),
    *rows("-MF -MT -MQ", EITHER, Trait.DEPFILE | Trait.NAMES_OUTPUT),
    *rows("-P|--no-line-commands -C|--comments -CC|--comments-in-macros -dM -dD -dN -dI -dU", FLAG, Trait.SHAPES_TEXT),
    *rows("-fdirectives-only -frewrite-includes -fuse-line-directives -fdebug-cpp", FLAG, Trait.SHAPES_TEXT),
    *rows("-fkeep-system-includes -fminimize-whitespace", FLAG, Trait.SHAPES_TEXT),
    *rows("-ffile-prefix-map -fdebug-prefix-map -fmacro-prefix-map -fprofile-prefix-map", EQUALS, Trait.PATH),
]

_CODE = [
    *rows("-std|--std", SEPARATE | EQUALS),
    *rows("-O|--optimize", JOINED),
    *rows("-g|--debug", JOINED, Trait.DEBUG),
    *rows("-ansi|--ansi -pedantic|--pedantic -pedantic-errors|--pedantic-errors -w|--no-warnings -pipe|--pipe"),
    *rows("-Werror -Wall|--all-warnings -Wextra|--extra-warnings -pthread -p|--profile -pg -m32 -m64"),
    *rows("--param -mllvm -Xclang -Xassembler|--for-assembler -Xpreprocessor -Xanalyzer", SEPARATE | EQUALS),
    *rows("-Wa, -Wp,", JOINED),
    *rows("-ftemplate-depth -ftemplate-backtrace-limit -fmax-errors -frandom-seed", EQUALS),
    *rows("-fsanitize -fprofile-instr-generate -fcoverage-mapping -flto", JOINED, Trait.RAW_PATHS),
    *rows("-frecord-command-line -grecord-command-line -frecord-gcc-switches -fverbose-asm", FLAG, RECORDS_COMMAND),
    *rows("-finput-charset -ffile-compilation-dir", EQUALS),
    *rows("-fdebug-compilation-dir", SEPARATE | EQUALS),
    *rows("-funique-internal-linkage-names", FLAG, Trait.RAW_PATHS),
    *rows("-fprofile-generate", JOINED, Trait.RAW_PATHS | Trait.OUTPUT_IN_OBJECT),
    *rows("-fprofile-arcs -fcondition-coverage -fpath-coverage", FLAG, Trait.RAW_PATHS | Trait.OUTPUT_IN_OBJECT),
    Option("--coverage", FLAG, ("-coverage",), Trait.RAW_PATHS | Trait.OUTPUT_IN_OBJECT, side_output=".gcno"),
    Option("-ftest-coverage", FLAG, (), Trait.RAW_PATHS | Trait.OUTPUT_IN_OBJECT, side_output=".gcno"),
    Option("-gsplit-dwarf", JOINED, (), Trait.DEBUG | Trait.OUTPUT_IN_OBJECT, side_output=".dwo"),
    Option("-fstack-usage", FLAG, (), Trait.RAW_PATHS, side_output=".su"),
    Option("-fcallgraph-info", JOINED, (), Trait.RAW_PATHS, side_output=".ci"),
]

_NOT_CACHED = [
    *rows(
        "-save-temps --save-temps -fdump- -fopt-info -ftime-trace -fsave-optimization-record",
        JOINED,
        0,
        Refusal.EXTRA_OUTPUTS,
    ),
    *rows(
        "-foptimization-record- -fprofile-note -fdiagnostics-format=json-file -save-stats",
        JOINED,
        0,
        Refusal.EXTRA_OUTPUTS,
    ),
    *rows(
        "-fdiagnostics-format=sarif-file -fdiagnostics-add-output -fdiagnostics-set-output",
        JOINED,
        0,
        Refusal.EXTRA_OUTPUTS,
    ),
    *rows("-qopt-report -fproc-stat-report -fthin-link-bitcode -fsycl-link", JOINED, 0, Refusal.EXTRA_OUTPUTS),
    *rows("-da --analyze --precompile -emit-ast -emit-interface-stubs", FLAG, 0, Refusal.EXTRA_OUTPUTS),
    *rows("-MJ", EITHER, 0, Refusal.EXTRA_OUTPUTS),
    *rows(
        "-aux-info -dumpbase|--dumpbase -dumpbase-ext -dumpdir|--dumpdir -sycl-ih", SEPARATE, 0, Refusal.EXTRA_OUTPUTS
    ),
    *rows("-serialize-diagnostics|--serialize-diagnostics -gen-cdb-fragment-path", SEPARATE, 0, Refusal.EXTRA_OUTPUTS),
    *rows("-fmodules -fmodule- -fcxx-modules", JOINED, 0, Refusal.MODULES),
    *rows("-fprofile-use -fauto-profile -fbranch-probabilities", JOINED, 0, Refusal.PROFILE_DATA),
    *rows("-wrapper -ivfsoverlay -working-directory", SEPARATE | EQUALS, 0, Refusal.HIDDEN_INPUTS),
    *rows("--embed-dir -fthinlto-index", EQUALS, 0, Refusal.HIDDEN_INPUTS),
    *rows("-I- -remap -traditional-cpp|--traditional-cpp", FLAG, 0, Refusal.HIDDEN_INPUTS),
]

_OFFLOAD = [
    *rows("--offload-arch|--cuda-gpu-arch|--amdgpu-target", SEPARATE | EQUALS, Trait.ARCH),
    *rows("-fsycl -fgpu-rdc|-fcuda-rdc -fno-gpu-rdc|-fno-cuda-rdc --hip-link -fsycl-device-only"),
    *rows("--cuda-device-only|--offload-device-only --cuda-host-only|--offload-host-only"),
    *rows("-fsycl-targets -fsycl-host-compiler -fsycl-host-compiler-options --cuda-path --rocm-path", EQUALS),
    *rows("-Xarch_host -Xarch_device -Xoffload-linker -Xopenmp-target", SEPARATE),
    *rows("-Xsycl-target-backend -Xsycl-target-frontend -Xsycl-target-linker -Xs -sycl-target", SEPARATE),
    *rows("-Xcuda-ptxas -Xcuda-fatbinary -nvcc_options -hipcc_options", SEPARATE | EQUALS),
    *rows("--no-cuda-gpu-arch --cuda-include-ptx --no-cuda-include-ptx", SEPARATE | EQUALS),
    *rows("-sycl_compile -link_stage"),
    *rows("-resource-dir --config", SEPARATE | EQUALS),
    *rows("-specs|--specs", SEPARATE | EQUALS),
]

_LINKER = [
    *rows("-l -u|--force-link -T -z", EITHER, Trait.LINK),
    *rows("-L|--library-directory", EITHER, Trait.LINK | Trait.PATH),
    *rows("-Xlinker|--for-linker -e|--entry -rpath", SEPARATE, Trait.LINK),
    *rows("-Wl,", JOINED, Trait.LINK),
    *rows(
        "-shared|--shared -static|--static -rdynamic -pie|--pie -no-pie -static-pie -r -s -symbolic", FLAG, Trait.LINK
    ),
    *rows("-nostdlib|--no-standard-libraries -nostartfiles -nodefaultlibs -nolibc -nostdlib++", FLAG, Trait.LINK),
    *rows("-static-libgcc -static-libstdc++ -shared-libgcc -export-dynamic", FLAG, Trait.LINK),
    *rows("-static-lib -fuse-ld= --ld-path=", JOINED, Trait.LINK),
]

_TOOLCHAINS = rows("-f -m -W", JOINED)

TABLE = Table([*_PHASES, *_PREPROCESSOR, *_CODE, *_NOT_CACHED, *_OFFLOAD, *_LINKER, *_TOOLCHAINS])

#: Options whose separate value follows a joined qualifier, as in `-Xarch_gfx906 -O2`.
QUALIFIED_PREFIXES = ("-Xarch_", "-Xopenmp-target=", "-Xsycl-target-", "-Xoffload-linker-")
PATH_OPTIONS = {spelling for spelling, option in TABLE.by_spelling.items() if option.traits & Trait.PATH}
