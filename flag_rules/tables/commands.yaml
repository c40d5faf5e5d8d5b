# What to say when the command of `shim run` fails and no compiler did. `error` is searched for in what Python and CMake
# printed. In `say`, {1} is the pattern's first group, and {found} what the function that `look` names has found.
# With nothing found, the entry says nothing.
- id: build-isolation
  error: "ModuleNotFoundError: No module named '(\\w+)'"
  look: hidden_module
  example: "ModuleNotFoundError: No module named 'torch'"
  say: |
    The package's build imports {1}, and the installer's build isolation hides the packages that you have.
    {found} add --no-build-isolation to the command.

- id: pytorch-no-gpu
  error: '_get_cuda_arch_flags\n(.*\n){0,6}?IndexError'
  example: |
    in _get_cuda_arch_flags
    IndexError: list index out of range
  say: |
    PyTorch sees no GPU, and so does not know which architectures to build for.
    Name them, as in: export TORCH_CUDA_ARCH_LIST="8.0;8.6;9.0"

- id: pytorch-unknown-arch
  error: 'Unknown CUDA arch \((.*?)\) or GPU not supported'
  example: 'ValueError: Unknown CUDA arch (12.0+PTX) or GPU not supported'
  say: |
    This PyTorch does not know the architecture "{1}". If that is your GPU's, install a newer PyTorch.
    Otherwise set TORCH_CUDA_ARCH_LIST to a list such as "8.6;9.0+PTX".

- id: pytorch-other-cuda
  error: 'detected CUDA version \((\S+)\) mismatches the version that was used to compile\s+PyTorch \((\S+)\)'
  look: toolkit_for_pytorch
  example: 'The detected CUDA version (13.0) mismatches the version that was used to compile PyTorch (12.8).'
  say: &other-cuda |
    PyTorch was built with CUDA {2}, and the nvcc that it found is from {1}. The major versions must agree.
    {found}

- id: pytorch-other-cuda-unfilled
  error: "detected CUDA version \\(%s\\) mismatches.*', '([\\d.]+)', '([\\d.]+)'\\)"
  look: toolkit_for_pytorch
  example: "('The detected CUDA version (%s) mismatches the version that was used to compilePyTorch (%s).', '12.4', '13.0')"
  say: *other-cuda

- id: pytorch-no-toolkit
  error: "CUDA_HOME environment variable is not set|nvcc not found at|No such file or directory: '[^']*/bin/nvcc'|nvcc was not found|NameError: name 'bare_metal_version'"
  look: toolkit
  example: 'OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root.'
  say: |
    The build found no nvcc under CUDA_HOME.
    {found}

- id: pytorch-host-compiler
  error: 'version of (\S+) \((\S+)\) is (?:greater|less) than the \w+ required version by CUDA (\S+)\b.*? \((.*?)\)'
  example: 'The current installed version of g++ (13.2.0) is greater than the maximum required version by CUDA 12.1. Please make sure to use an adequate version of g++ (>=6.0.0, <13.0).'
  say: |
    PyTorch allows only a host compiler {4} with CUDA {3}, and {1} is {2}.
    Install such a release, and name it in both CC and CXX.

- id: pytorch-no-ninja
  error: 'Ninja is required to load C\+\+ extensions'
  look: ninja
  example: 'RuntimeError: Ninja is required to load C++ extensions'
  say: PyTorch needs ninja on PATH. {found}

- id: extension-will-not-load
  error: '(?:ImportError|OSError): (?:(\S+?): undefined symbol|\S+: version .* \(required by (\S+)\))'
  look: unloadable
  example: 'ImportError: ext.so: undefined symbol: _ZN3c106detail14torchCheckFailEPKcS2_jRKSs'
  say: '{found}'

- id: module-has-another-name
  error: 'does not define module export function \(PyInit_(\w+)\)'
  example: 'ImportError: dynamic module does not define module export function (PyInit_ext)'
  say: The file is named {1}, and its code names another module, or none. Give PYBIND11_MODULE that name, or TORCH_EXTENSION_NAME.

- id: library-not-loaded
  error: '(?:ImportError|OSError): (lib[^/\s:]+): cannot open shared object file'
  look: library
  example: 'ImportError: libcudart.so.12: cannot open shared object file: No such file or directory'
  say: '{found}'

- id: no-kernel-image
  error: 'no kernel image is available|invalid device function|PTX was compiled with an unsupported toolchain'
  example: 'RuntimeError: CUDA error: no kernel image is available for execution on the device'
  say: A library has no code that this GPU and its driver can run. `shim inspect FILE` on the package's .so files shows which.

- id: cmake-standard-unknown
  error: 'requires the language dialect\s+"(CUDA|HIP)(\d+)"'
  example: 'Target "app" requires the language dialect "CUDA20" (with compiler extensions).'
  say: |
    This CMake does not know how to ask this compiler for C++{2} in {1} files. nvcc's C++20 needs CUDA 12 and CMake 3.25.2.
    Use a newer CMake, such as that of `pip install cmake`, or lower CMAKE_{1}_STANDARD.

- id: cmake-no-toolkit
  error: 'No CMAKE_CUDA_COMPILER could be found|Failed to find nvcc|Could not find `?nvcc|Could NOT find CUDA(Toolkit)? |CUDA_TOOLKIT_ROOT_DIR not found'
  look: toolkit_for_cmake
  example: 'No CMAKE_CUDA_COMPILER could be found.'
  say: |
    CMake found no CUDA toolkit.
    {found}

- id: cmake-no-architectures
  error: 'CUDA_ARCHITECTURES\s+(is set to "native", but no|must be non-empty|is empty for)|Failed to (?:detect|find) a (?:default|working) (?:CUDA|HIP) arch'
  example: 'CUDA_ARCHITECTURES is set to "native", but no GPU was detected.'
  say: |
    CMake has no architecture to build for. Name one, as in -DCMAKE_CUDA_ARCHITECTURES=86 or -DCMAKE_HIP_ARCHITECTURES=gfx942.
    Under pip, put that in the variable CMAKE_ARGS. Delete the build folder first.

- id: cmake-project-too-old
  error: 'Compatibility with CMake < 3\.5 has been removed'
  example: 'Compatibility with CMake < 3.5 has been removed from CMake.'
  say: 'The project is older than CMake 4 accepts. This lets it try: export CMAKE_POLICY_VERSION_MINIMUM=3.5'

- id: cmake-package-elsewhere
  error: 'Could not find a package configuration file provided by\s+"([\w.+-]+)"'
  look: cmake_package
  example: 'Could not find a package configuration file provided by "Torch" with any of'
  say: |
    CMake's files for {1} are in {found}.
    Add -D{1}_DIR={found}

- id: cmake-empty-submodule
  error: 'The source directory\s+(\S.*)\s+does not contain a CMakeLists\.txt'
  look: submodule
  example: |
    The source directory
      /work/project/third_party/cutlass
    does not contain a CMakeLists.txt file.
  say: '{found}'
