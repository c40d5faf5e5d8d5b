"""Stands in for compute++, which can't be installed. It enforces the documented contract and compiles no kernel."""

import os
import subprocess
import sys

OWN_FLAGS = ("-sycl", "-sycl-driver", "-emit-llvm", "-sycl-compress-name", "-no-serial-memop")
OWN_OPTIONS = ("-sycl-target", "-sycl-ih")


def main(version, words):
    if words == ["--version"]:
        return print(f"Codeplay ComputeCpp - CE {version} Device Compiler - clang version 6.0.0")
    own, rest = {}, []
    remaining = iter(words)
    for word in remaining:
        if word in OWN_FLAGS or word in OWN_OPTIONS:
            own[word] = next(remaining) if word in OWN_OPTIONS else ""
        else:
            rest.append(word)
    if any(word.startswith(("-fsycl", "-fcf-protection")) for word in rest):
        sys.exit("compute++: error: unknown argument")
    if version < "1" and own.keys() & set(OWN_OPTIONS):
        sys.exit("compute++: error: this release has no -sycl-ih or -sycl-target")
    if "-sycl-driver" in own:
        return subprocess.call(["g++", "-DKERNEL_RESULT=KERNEL", *rest])
    if "-sycl" not in own or {"-E", "-###"} & set(rest):
        return subprocess.call(["g++", *["-D__SYCL_DEVICE_ONLY__"] * ("-sycl" in own), *rest])
    if "-emit-llvm" not in own or "-c" not in rest or (version >= "1" and not own.keys() >= set(OWN_OPTIONS)):
        sys.exit("compute++: error: the device pass needs -emit-llvm and -c, and from 1.0 a target and a header")
    output = rest[rest.index("-o") + 1]
    subprocess.run(["g++", "-D__SYCL_DEVICE_ONLY__", *rest, "-E", "-dM"], check=True)
    with open(output) as macros:
        kernel = next(line.split(None, 2)[2] for line in macros if line.startswith("#define KERNEL "))
    with open(own.get("-sycl-ih") or os.path.splitext(output)[0] + ".sycl", "w") as header:
        header.write(f"#define KERNEL_RESULT {kernel}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
