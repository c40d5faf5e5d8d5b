# Flags that a compiler rejects or misreads.
rules:
  - id: standard-setting
    reason: The `standards` setting names a standard for this language.
    class: setting
    when: {phase: [compile, preprocess, dependencies]}
    remove: [-std]
    add: ['-std=${standard}']
    tested: gcc 12, CUDA 13.0, HIP 5.2

  - id: nvcc-ansi
    reason: This is gcc's name for a standard, so a later -std must be able to override it.
    class: translation
    error: '/include/.*error'
    when: {compiler: nvcc, language: [cuda, c++]}
    replace: {^-ansi: -std=c++03}
    tested: CUDA 13.0

  - id: nvcc-c-standard
    reason: nvcc's -std takes only C++ standards.
    class: refused
    when: {compiler: nvcc}
    replace: {'^re:-std=((?:c|gnu|iso)\d[\w:]*)': [-Xcompiler, '-std=${1}']}
    tested: CUDA 13.0

  - id: nvcc-last-standard
    reason: As with gcc, the last -std counts. nvcc warns about the others, and before CUDA 11 fails.
    class: same
    when: {compiler: nvcc}
    keep_last: ['^-std']
    tested: CUDA 13.0

  - id: nvcc-standard-names
    reason: nvcc does not know the names that standards had as drafts.
    class: refused
    when: {compiler: nvcc}
    replace:
      '^re:-std=(c|gnu)\+\+98': '-std=${1}++03'
      '^re:-std=(c|gnu)\+\+0x': '-std=${1}++11'
      '^re:-std=(c|gnu)\+\+1y': '-std=${1}++14'
      '^re:-std=(c|gnu)\+\+1z': '-std=${1}++17'
      '^re:-std=(c|gnu)\+\+2a': '-std=${1}++20'
      '^re:-std=(c|gnu)\+\+2b': '-std=${1}++23'
    tested: CUDA 13.0

  - id: nvcc-gnu-standard
    reason: nvcc rejects -std=gnu++NN. It gets the ISO name, and the host compiler keeps the GNU one.
    class: refused
    when: {compiler: nvcc}
    replace: {'^re:-std=gnu\+\+(\w+)': ['-std=c++${1}', -Xcompiler, '-std=gnu++${1}']}
    tested: CUDA 13.0

  - id: nvcc-standard-in-every-pass
    reason: A -std that only the host compiler gets makes the passes disagree, so nvcc's front end gets it too.
    class: translation
    error: '/include/.*error'
    when: {compiler: nvcc, language: cuda, no_flag: ['^-std']}
    replace: {'re:-Xcompiler=(?:.*[ ,"])?-std=(?:c|gnu)\+\+(11|14|17|20|23)\b.*': ['${0}', '-std=c++${1}']}
    tested: CUDA 13.0

  - id: nvcc-types-in-every-pass
    reason: This flag changes what types mean, and nvcc gives it to the host compiler alone. Device code must agree.
    class: translation
    when: {compiler: nvcc, language: cuda}
    keep_last: ['re:-f(no-)?(un)?signed-char', 're:-f(no-)?short-enums']
    replace:
      're:-f(unsigned|no-signed)-char': ['${0}', -Xcudafe, --unsigned_chars]
      -fshort-enums: ['${0}', -Xcudafe, --short_enums]
      -fpack-struct: ['${0}', -Xcudafe, --pack_alignment=1]
      're:-fpack-struct=(\d+)': ['${0}', -Xcudafe, '--pack_alignment=${1}']
    tested: CUDA 12.0, CUDA 13.0

  - id: nvcc-short-wchar
    reason: nvcc's front end has no such option, so the passes would disagree in silence.
    when: {compiler: nvcc, language: cuda, flags: [-fshort-wchar]}
    warn: -fshort-wchar reaches host code only, so wchar_t has another size in device code.
    tested: CUDA 13.0

  - id: nvcc-last-optimisation
    reason: As with gcc, the last -O counts. nvcc warns about the others, and would put -O2 after a later -Os.
    class: same
    when: {compiler: nvcc}
    keep_last: ['^re:-O(\d*|s|g|z|fast)']
    tested: CUDA 13.0

  - id: nvcc-language-name
    reason: nvcc calls the language cu.
    class: refused
    when: {compiler: nvcc}
    replace: {'^-x cuda': [-x, cu]}
    tested: CUDA 13.0

  - id: nvcc-relocatable-spelling
    reason: This is clang's name for relocatable device code.
    class: translation
    error: 'unrecognized command.line option|unknown argument|unsupported option'
    when: {compiler: nvcc}
    replace: {-fgpu-rdc: -rdc=true, -fno-gpu-rdc: -rdc=false}
    tested: CUDA 13.0

  - id: nvcc-clang-spellings
    reason: This is clang's name for one of nvcc's options, or for what nvcc does anyway.
    class: translation
    error: 'unrecognized command.line option|unknown argument|unsupported option'
    when: {compiler: nvcc}
    remove: [--cuda-path, -nocudainc, -nocudalib, -fcuda-allow-variadic-functions, -Wno-unknown-cuda-version]
    replace:
      -Xcuda-ptxas=*: [-Xptxas, '${1}']
      -Xcuda-fatbinary=*: [-Xfatbin, '${1}']
      're:-f(cuda|gpu)-flush-denormals-to-zero': -ftz=true
    tested: CUDA 13.0

  - id: nvcc-preprocessor-depfile
    reason: The host compiler would write the depfile of nvcc's temporary source.
    class: lost
    when: {compiler: nvcc, language: cuda}
    replace: {'^re:-Wp,(-MM?D),([^,]+)': ['${1}', -MF, '${2}']}
    tested: CUDA 13.0

  - id: nvcc-no-pedantic
    reason: The host compiler would object to each line marker in the source that nvcc generates.
    class: translation
    error: 'error: (style of line directive|this style of line directive)'
    when: {compiler: nvcc, language: cuda}
    remove: [-pedantic, -pedantic-errors, -Wpedantic, -Werror=pedantic]
    tested: CUDA 13.0

  - id: nvcc-no-host-lto
    reason: Every CUDA object defines fatbinData in assembly, and the host's link-time optimiser would merge two of them.
    class: translation
    error: "symbol .fatbinData. is already defined"
    when: {compiler: nvcc, language: cuda}
    remove: ['re:-flto(=.*)?']
    tested: CUDA 13.0

  - id: nvcc-no-host-lto-in-device-link
    reason: A device link's object defines fatbinData too.
    class: translation
    when: {compiler: nvcc, phase: device-link}
    remove: ['re:-flto(=.*)?']
    tested: CUDA 13.0

  - id: system-include-order
    reason: 'Ahead of the C++ headers, /usr/include is out of reach of their #include_next.'
    class: failed
    error: '(/c\+\+/|/v1/).*(No such file|file not found)'
    when: {language: [c++, cuda, hip, sycl], no_flag: [-nostdinc, --sysroot, -isysroot]}
    replace: {'re:-isystem=(/usr/include)/*': [-idirafter, '${1}']}
    tested: gcc 12, CUDA 13.0, HIP 5.2
