rules:
  - id: block-size
    reason: The kernels were tuned for blocks of 128 threads.
    when: {language: cuda, source: "kernels/**"}
    add: [-DBLOCK_SIZE=128]
