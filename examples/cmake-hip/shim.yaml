toolchain:
  hip_archs: [gfx906]
