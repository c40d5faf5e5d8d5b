toolchain:
  cuda_archs: [80]
  hip_archs: [gfx906]
rules:
  - id: value
    reason: Shows that a change here makes Bazel rebuild.
    when: {source: fill.cu}
    add: [-DVALUE=2]
