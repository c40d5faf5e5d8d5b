# Run as: meson setup build --native-file shim.ini
project('fill', 'cpp', 'cuda')

executable('app', 'main.cpp', 'fill.cu')
