# A case for a built-in rule. The command is run with the rule, and must fail with the rule turned off.
#
#   rule:     its id
#   command:  the words after `shim`
#   files:    written first; a.cu, a.hip and a.cpp are there already
#   changed:  the words that the rule leaves in place of what it matched

- rule: nvcc-gnu-standard
  command: [nvcc, -std=gnu++17, -c, a.cu]
  changed: [-std=c++17, -Xcompiler, -std=gnu++17]

- rule: nvcc-standard-names
  command: [nvcc, -std=c++1z, -c, a.cu]
  changed: [-std=c++17]

- rule: nvcc-language-name
  command: [nvcc, -x, cuda, -c, a.cpp]
  changed: [-x, cu]

- rule: nvcc-relocatable-spelling
  command: [nvcc, -fgpu-rdc, -c, a.cu]
  changed: [-rdc=true]

- rule: nvcc-no-pedantic
  command: [nvcc, -Xcompiler, -pedantic-errors, -c, a.cu]
  changed: []

- rule: hip-language-name
  command: [hipcc, --offload-arch=gfx906, -x, rocm, -c, a.hip]
  changed: [-x, hip]

- rule: system-include-order
  files: {b.cpp: '#include <cstdlib>'}
  command: [g++, -isystem, /usr/include, -c, b.cpp]
  changed: [-idirafter, /usr/include]
