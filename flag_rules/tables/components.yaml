# The packages of a split toolkit, and the files that builds ask them for. The first row that fits a file is used.
#
#   headers:    the first one shows whether the package is installed; `*` stands for any text
#   libraries:  as after -l. With `static`, each has a twin that ends in _static, which conda packs apart and pip lacks
#   versions:   the releases that the row is for
#   pip:        the wheel. `-cu12` is added before CUDA 13
#   extra:      the wheel has versions of its own, and this extra of the cuda-toolkit package pins it
#   apt:        in NVIDIA's or AMD's repository. {release} stands for 13-0, and {major} for 13
#   amdrocm:    in AMD's newer repository, whose packages lie in /opt/rocm/core-X.Y
#   debian:     in Debian and Ubuntu themselves
CUDA:
  - name: the CUDA runtime
    headers: [cuda_runtime_api.h, cuda_runtime.h, cuda.h, cudaTypedefs.h, cuda_device_runtime_api.h, cuda_fp16.h, cuda_bf16.h,
              cuda_fp8.h, cuda_fp6.h, cuda_fp4.h, cuComplex.h, cooperative_groups.h, cooperative_groups/*, mma.h, cuda_pipeline.h,
              cuda_pipeline_primitives.h, cuda_awbarrier.h, cuda_occupancy.h, cuda_gl_interop.h, cuda_egl_interop.h, cudaGL.h,
              cudaEGL.h, builtin_types.h, channel_descriptor.h, device_functions.h, device_atomic_functions.h,
              device_launch_parameters.h, device_types.h, driver_functions.h, driver_types.h, host_config.h, host_defines.h,
              library_types.h, math_constants.h, math_functions.h, surface_types.h, texture_types.h, vector_functions.h,
              vector_types.h, sm_*_intrinsics.h, sm_*_atomic_functions.h]
    libraries: [cudart, cudart_static, cudadevrt]
    pip: nvidia-cuda-runtime
    conda: cuda-cudart-dev
    apt: cuda-cudart-dev-{release}
    debian: nvidia-cuda-dev

  - name: the compiler's own headers
    versions: '>=13'
    headers: &crt [crt/host_config.h, crt/*]
    pip: nvidia-cuda-crt
    conda: cuda-crt
    apt: cuda-crt-{release}
  - name: the compiler's own headers
    versions: '>=12.2, <13'
    headers: *crt
    pip: nvidia-cuda-nvcc
    conda: cuda-crt
    apt: cuda-crt-{release}
    debian: nvidia-cuda-dev
  - name: the compiler's own headers
    versions: '<12.2'
    headers: *crt
    pip: nvidia-cuda-nvcc
    conda: cuda-nvcc-impl
    apt: cuda-nvcc-{release}
    debian: nvidia-cuda-dev

  - name: NVVM (the device compiler)
    versions: '>=13'
    <<: &nvvm {headers: [nvvm.h], libraries: [nvvm], tools: [cicc, libdevice.10.bc], conda: cuda-nvvm-tools cuda-nvvm-impl}
    pip: nvidia-nvvm
    apt: libnvvm-{release}
  - name: NVVM (the device compiler)
    versions: '>=12.2, <13'
    <<: *nvvm
    apt: cuda-nvvm-{release}
    debian: nvidia-cuda-toolkit
  - name: NVVM (the device compiler)
    versions: '<12.2'
    <<: *nvvm
    conda: cuda-nvcc-impl
    apt: cuda-nvcc-{release}
    debian: nvidia-cuda-toolkit

  - name: nvcc's tools
    headers: [fatbinary_section.h]
    tools: [nvcc, ptxas, cudafe++, fatbinary, nvlink, bin2c, __nvcc_device_query]
    pip: nvidia-cuda-nvcc
    conda: cuda-nvcc-impl
    apt: cuda-nvcc-{release}
    debian: nvidia-cuda-toolkit

  - name: CCCL (Thrust, CUB and libcu++)
    headers: [nv/target, nv/detail/*, thrust/*, cub/*, cuda/std/*, cuda/annotated_ptr, cuda/atomic, cuda/barrier, cuda/cmath,
              cuda/functional, cuda/iterator, cuda/latch, cuda/memory_resource, cuda/pipeline, cuda/ptx, cuda/semaphore,
              cuda/stream_ref, cuda/type_traits, cuda/version]
    pip: nvidia-cuda-cccl
    extra: cccl
    conda: cuda-cccl
    apt: cuda-cccl-{release}
    debian: libthrust-dev libcub-dev libcu++-dev

  - {name: the driver's stub, libraries: [cuda], conda: cuda-driver-dev, apt: 'cuda-driver-dev-{release}', debian: nvidia-cuda-dev}
  - {name: NVML, headers: [nvml.h], libraries: [nvidia-ml], pip: nvidia-nvml-dev, conda: cuda-nvml-dev,
     apt: 'cuda-nvml-dev-{release}', debian: libnvidia-ml-dev}
  - {name: NVRTC, headers: [nvrtc.h], libraries: [nvrtc, nvrtc-builtins], static: true, pip: nvidia-cuda-nvrtc,
     conda: cuda-nvrtc-dev, apt: 'cuda-nvrtc-dev-{release}', debian: nvidia-cuda-dev}
  - {name: NVTX, headers: [nvtx3/nvToolsExt.h, nvtx3/*, nvToolsExt*.h], libraries: [nvtx3interop, nvToolsExt], pip: nvidia-nvtx,
     conda: cuda-nvtx-dev, apt: 'cuda-nvtx-{release}', debian: nvidia-cuda-dev}
  - {name: the profiler's interface, headers: [cuda_profiler_api.h, cudaProfiler.h], pip: nvidia-cuda-profiler-api,
     conda: cuda-profiler-api, apt: 'cuda-profiler-api-{release}', debian: nvidia-cuda-dev}
  - name: CUPTI
    headers: [cupti.h, cupti_activity.h, cupti_callbacks.h, cupti_checkpoint.h, cupti_events.h, cupti_metrics.h, cupti_pcsampling.h,
              cupti_pmsampling.h, cupti_profiler_host.h, cupti_profiler_target.h, cupti_range_profiler.h, cupti_result.h,
              cupti_target.h, cupti_version.h, nvperf_host.h, nvperf_cuda_host.h, nvperf_target.h]
    libraries: [cupti, nvperf_host, nvperf_target]
    static: true
    pip: nvidia-cuda-cupti
    conda: cuda-cupti-dev
    apt: cuda-cupti-dev-{release}
    debian: libcupti-dev
  - {name: nvJitLink, versions: '>=12', headers: [nvJitLink.h], libraries: [nvJitLink], static: true, pip: nvidia-nvjitlink,
     conda: libnvjitlink-dev, apt: 'libnvjitlink-dev-{release}', debian: nvidia-cuda-dev}
  - {name: nvFatbin, versions: '>=12.4', headers: [nvFatbin.h], libraries: [nvfatbin], static: true, pip: nvidia-nvfatbin,
     conda: libnvfatbin-dev, apt: 'libnvfatbin-dev-{release}'}
  - {name: the PTX compiler's library, versions: '>=13', headers: [nvPTXCompiler.h], libraries: [nvptxcompiler_static],
     pip: nvidia-nvptxcompiler, conda: libnvptxcompiler-dev, apt: 'libnvptxcompiler-{release}'}
  - {name: the PTX compiler's library, versions: '<13', headers: [nvPTXCompiler.h], libraries: [nvptxcompiler_static],
     conda: cuda-nvcc-impl, apt: 'cuda-nvcc-{release}', debian: nvidia-cuda-dev}
  - {name: culibos, versions: '>=13', libraries: [culibos], pip: nvidia-cuda-culibos, conda: cuda-culibos-static,
     apt: 'cuda-culibos-dev-{release}'}
  - {name: culibos, versions: '<13', libraries: [culibos], conda: cuda-cudart-static, apt: 'cuda-cudart-dev-{release}',
     debian: nvidia-cuda-dev}
  - {name: cu++filt, headers: [nv_decode.h], libraries: [cufilt], tools: [cu++filt], pip: nvidia-cuda-cuxxfilt,
     conda: cuda-cuxxfilt, apt: 'cuda-cuxxfilt-{release}', debian: nvidia-cuda-toolkit}
  - {name: cuobjdump, tools: [cuobjdump], pip: nvidia-cuda-cuobjdump, conda: cuda-cuobjdump, apt: 'cuda-cuobjdump-{release}',
     debian: nvidia-cuda-toolkit}
  - {name: nvdisasm, tools: [nvdisasm], pip: nvidia-cuda-nvdisasm, conda: cuda-nvdisasm, apt: 'cuda-nvdisasm-{release}',
     debian: nvidia-cuda-toolkit}
  - {name: nvprune, tools: [nvprune], conda: cuda-nvprune, apt: 'cuda-nvprune-{release}', debian: nvidia-cuda-toolkit}
  - {name: the tile compiler, versions: '>=13.1', tools: [tileiras], pip: nvidia-cuda-tileiras, conda: cuda-tileiras,
     apt: 'cuda-tileiras-{release}'}

  - {name: cuBLAS, headers: [cublas_v2.h, cublas.h, cublas_api.h, cublasLt.h, cublasXt.h, nvblas.h],
     libraries: [cublas, cublasLt, nvblas], static: true, pip: nvidia-cublas, extra: cublas, conda: libcublas-dev,
     apt: 'libcublas-dev-{release}', debian: nvidia-cuda-dev}
  - {name: cuFFT, headers: [cufft.h, cufftXt.h, cufftw.h, cudalibxt.h], libraries: [cufft, cufftw], static: true,
     pip: nvidia-cufft, extra: cufft, conda: libcufft-dev, apt: 'libcufft-dev-{release}', debian: nvidia-cuda-dev}
  - {name: cuRAND, headers: [curand.h, curand_kernel.h, curand_mtgp32*.h, curand_normal.h, curand_philox4x32_x.h, curand_uniform.h],
     libraries: [curand], static: true, pip: nvidia-curand, extra: curand, conda: libcurand-dev,
     apt: 'libcurand-dev-{release}', debian: nvidia-cuda-dev}
  - {name: cuSOLVER, headers: [cusolverDn.h, cusolverSp*.h, cusolverRf.h, cusolverMg.h, cusolver_common.h],
     libraries: [cusolver, cusolverMg], static: true, pip: nvidia-cusolver, extra: cusolver, conda: libcusolver-dev,
     apt: 'libcusolver-dev-{release}', debian: nvidia-cuda-dev}
  - {name: cuSPARSE, headers: [cusparse.h, cusparse_v2.h], libraries: [cusparse], static: true, pip: nvidia-cusparse,
     extra: cusparse, conda: libcusparse-dev, apt: 'libcusparse-dev-{release}', debian: nvidia-cuda-dev}
  - {name: NPP, headers: [npp.h, nppcore.h, nppdefs.h, nppi.h, nppi_*.h, npps.h, npps_*.h],
     libraries: [nppc, nppial, nppicc, nppidei, nppif, nppig, nppim, nppist, nppisu, nppitc, npps], static: true,
     pip: nvidia-npp, extra: npp, conda: libnpp-dev, apt: 'libnpp-dev-{release}', debian: nvidia-cuda-dev}
  - {name: nvJPEG, headers: [nvjpeg.h], libraries: [nvjpeg], static: true, pip: nvidia-nvjpeg, extra: nvjpeg,
     conda: libnvjpeg-dev, apt: 'libnvjpeg-dev-{release}', debian: nvidia-cuda-dev}
  - {name: cuFile, headers: [cufile.h], libraries: [cufile, cufile_rdma], static: true, pip: nvidia-cufile, extra: cufile,
     conda: libcufile-dev, apt: 'libcufile-dev-{release}'}

  # These are released apart from the toolkit, for each major version of it.
  - {name: cuDNN, headers: [cudnn.h, cudnn_version.h, cudnn_backend.h, cudnn_graph.h, cudnn_ops.h, cudnn_cnn.h, cudnn_adv.h],
     libraries: [cudnn, cudnn_graph, cudnn_ops, cudnn_cnn, cudnn_adv], pip: 'nvidia-cudnn-cu{major}', conda: cudnn,
     apt: 'libcudnn9-dev-cuda-{major}', debian: nvidia-cudnn}
  - {name: NCCL, headers: [nccl.h], libraries: [nccl, nccl_static], pip: 'nvidia-nccl-cu{major}', conda: nccl, apt: libnccl-dev}
  - {name: cuSPARSELt, headers: [cusparseLt.h], libraries: [cusparseLt], pip: 'nvidia-cusparselt-cu{major}', conda: cusparselt,
     apt: 'libcusparselt0-dev-cuda-{major}'}
  - {name: cuTENSOR, headers: [cutensor.h, cutensorMg.h], libraries: [cutensor, cutensorMg], pip: 'cutensor-cu{major}',
     conda: cutensor, apt: 'libcutensor2-dev-cuda-{major}'}
  - {name: NVSHMEM, headers: [nvshmem.h, nvshmemx.h], libraries: [nvshmem_host, nvshmem_device], pip: 'nvidia-nvshmem-cu{major}',
     conda: libnvshmem-dev libnvshmem-static, apt: 'libnvshmem3-dev-cuda-{major}'}

# AMD's wheels have all of these in one package, `rocm[devel]`. Before ROCm 6 each header had a name with no folder too.
ROCm:
  - {name: the HIP runtime, headers: [hip/hip_runtime_api.h, hip/hip_*.h, hip/hiprtc.h, hip/amd_detail/*],
     libraries: [amdhip64, hiprtc], conda: hip-runtime-amd, apt: hip-dev hip-runtime-amd, debian: libamdhip64-dev,
     amdrocm: runtime-dev}
  - {name: the device libraries, tools: [ockl.bc], conda: rocm-device-libs, apt: rocm-device-libs, debian: rocm-device-libs,
     amdrocm: llvm}
  - {name: ROCm's LLVM, tools: [lld, ld.lld, llc, opt, llvm-link, clang-offload-bundler, clang-linker-wrapper], conda: lld,
     apt: rocm-llvm, debian: lld clang-tools, amdrocm: llvm}
  - {name: the HSA runtime, headers: [hsa/hsa.h, hsa/hsa_ext_*.h], libraries: [hsa-runtime64], conda: rocr-runtime,
     apt: hsa-rocr-dev, debian: libhsa-runtime-dev, amdrocm: runtime-dev}
  - {name: Comgr, headers: [amd_comgr/amd_comgr.h, amd_comgr.h], libraries: [amd_comgr], conda: rocm-comgr, apt: comgr,
     debian: libamd-comgr-dev, amdrocm: runtime-dev}
  - {name: ROCm SMI, headers: [rocm_smi/rocm_smi.h], libraries: [rocm_smi64], conda: rocm-smi, apt: rocm-smi-lib,
     debian: librocm-smi-dev, amdrocm: base}
  - {name: ROCm's version header, headers: [rocm-core/rocm_version.h, rocm_version.h], conda: rocm-core, apt: rocm-core,
     amdrocm: base}
  - {name: ROCTracer, headers: [roctracer/roctx.h, roctracer/*, roctx.h, roctracer.h], libraries: [roctx64, roctracer64],
     apt: roctracer-dev, debian: libroctx-dev, amdrocm: profiler-base}
  - {name: rocThrust, headers: [thrust/version.h, thrust/*], apt: rocthrust-dev, debian: librocthrust-dev,
     amdrocm: ccl-dev}
  - {name: rocPRIM, headers: [rocprim/rocprim.hpp, rocprim/*], apt: rocprim-dev, debian: librocprim-dev, amdrocm: ccl-dev}
  - {name: hipCUB, headers: [hipcub/hipcub.hpp, hipcub/*], apt: hipcub-dev, debian: libhipcub-dev, amdrocm: ccl-dev}
  - {name: rocWMMA, headers: [rocwmma/rocwmma.hpp, rocwmma/*], apt: rocwmma-dev, amdrocm: ccl-dev}
  - {name: Composable Kernel, headers: [ck/ck.hpp, ck_tile/*], apt: composablekernel-dev, amdrocm: ck-dev}
  - {name: hipBLAS, headers: [hipblas/hipblas.h, hipblas/*, hipblas.h], libraries: [hipblas], apt: hipblas-dev, debian: libhipblas-dev,
     amdrocm: blas-dev}
  - {name: hipBLAS's shared header, headers: [hipblas-common/hipblas-common.h], apt: hipblas-common-dev, debian: libhipblas-common-dev,
     amdrocm: hipblas-common-dev}
  - {name: hipBLASLt, headers: [hipblaslt/hipblaslt.h, hipblaslt/*], libraries: [hipblaslt], apt: hipblaslt-dev,
     amdrocm: blas-dev}
  - {name: rocBLAS, headers: [rocblas/rocblas.h, rocblas/*, rocblas.h], libraries: [rocblas], apt: rocblas-dev, debian: librocblas-dev,
     amdrocm: blas-dev}
  - {name: hipFFT, headers: [hipfft/hipfft.h, hipfft/*, hipfft.h, hipfftXt.h], libraries: [hipfft], apt: hipfft-dev, debian: libhipfft-dev,
     amdrocm: fft-dev}
  - {name: rocFFT, headers: [rocfft/rocfft.h, rocfft.h], libraries: [rocfft], apt: rocfft-dev, debian: librocfft-dev,
     amdrocm: fft-dev}
  - {name: hipRAND, headers: [hiprand/hiprand.h, hiprand/*, hiprand.h, hiprand_kernel.h], libraries: [hiprand], apt: hiprand-dev,
     debian: libhiprand-dev, amdrocm: rand-dev}
  - {name: rocRAND, headers: [rocrand/rocrand.h, rocrand/*, rocrand.h, rocrand_kernel.h], libraries: [rocrand], apt: rocrand-dev,
     debian: librocrand-dev, amdrocm: rand-dev}
  - {name: hipSOLVER, headers: [hipsolver/hipsolver.h, hipsolver.h], libraries: [hipsolver], apt: hipsolver-dev, debian: libhipsolver-dev,
     amdrocm: solver-dev}
  - {name: rocSOLVER, headers: [rocsolver/rocsolver.h, rocsolver.h], libraries: [rocsolver], apt: rocsolver-dev, debian: librocsolver-dev,
     amdrocm: solver-dev}
  - {name: hipSPARSE, headers: [hipsparse/hipsparse.h, hipsparse.h], libraries: [hipsparse], apt: hipsparse-dev, debian: libhipsparse-dev,
     amdrocm: sparse-dev}
  - {name: hipSPARSELt, headers: [hipsparselt/hipsparselt.h], libraries: [hipsparselt], apt: hipsparselt-dev,
     amdrocm: blas-dev}
  - {name: rocSPARSE, headers: [rocsparse/rocsparse.h, rocsparse.h], libraries: [rocsparse], apt: rocsparse-dev, debian: librocsparse-dev,
     amdrocm: sparse-dev}
  - {name: hipTensor, headers: [hiptensor/hiptensor.hpp, hiptensor/*], libraries: [hiptensor], apt: hiptensor-dev,
     amdrocm: hiptensor-dev}
  - {name: RCCL, headers: [rccl/rccl.h, rccl.h], libraries: [rccl], apt: rccl-dev, debian: librccl-dev, amdrocm: rccl-dev}
  - {name: MIOpen, headers: [miopen/miopen.h, miopen/*], libraries: [MIOpen], apt: miopen-hip-dev, debian: libmiopen-dev,
     amdrocm: dnn-dev}
