# Names and headers that some toolchains lack.
#
#   names:    as the compiler reports them: an identifier, a `scope::member`, or a header. `*` stands for any text
#   error:    for a failure that reports no name, a pattern for its message. A name must then be in the lines that it quotes

#   gone:     the first release without them
#   renamed:  each name, and the one that means the same. The shim defines the one as the other
removed:
  - product: CUDA
    gone: '12.0'
    names: [texture, surface, textureReference, surfaceReference, cudaBindTexture*, cudaUnbindTexture, cudaBindSurfaceToArray,
            cudaGetTextureReference, cudaGetSurfaceReference, cudaGetTextureAlignmentOffset]
    instead: Use a texture object or a surface object, such as a cudaTextureObject_t from cudaCreateTextureObject
  - product: CUDA
    gone: '12.0'
    names: [cudaDeviceSynchronize]
    error: 'calling a __host__ function\("cudaDeviceSynchronize|identifier "cudaDeviceSynchronize" is undefined in device code'
    instead: A kernel can't wait for its children any more. Launch the rest of its work into cudaStreamTailLaunch
  - product: CUDA
    gone: '12.0'
    names: [cudaOutputMode_t, cudaProfilerInitialize]
    instead: Remove the call. cudaProfilerStart needs no setting up
  - product: CUDA
    gone: '12.0'
    names: ['cusparse?csrsv2_*', 'cusparse?csrsm2_*', csrsv2Info_t, csrsm2Info_t, cusparseCreateCsrsv2Info, 'cusparse?csrgemm2*',
            csrgemm2Info_t, 'cusparse?dense2cs?', 'cusparse?cs?2dense', 'cusparse?gthr']
    instead: Use the generic functions, such as cusparseSpSV, cusparseSpSM, cusparseSpGEMM, cusparseDenseToSparse and cusparseGather
  - product: CUDA
    gone: '12.0'
    renamed: {CUSPARSE_MV_ALG_DEFAULT: CUSPARSE_SPMV_ALG_DEFAULT, CUSPARSE_COOMV_ALG: CUSPARSE_SPMV_COO_ALG1,
              CUSPARSE_CSRMV_ALG1: CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_CSRMV_ALG2: CUSPARSE_SPMV_CSR_ALG2,
              CUSPARSE_MM_ALG_DEFAULT: CUSPARSE_SPMM_ALG_DEFAULT, CUSPARSE_CSRMM_ALG1: CUSPARSE_SPMM_CSR_ALG1}

  - product: CUDA
    gone: '13.0'
    renamed: {cudaThreadSynchronize: cudaDeviceSynchronize, cudaThreadExit: cudaDeviceReset, cudaThreadSetLimit: cudaDeviceSetLimit,
              cudaThreadGetLimit: cudaDeviceGetLimit, cudaThreadSetCacheConfig: cudaDeviceSetCacheConfig,
              cudaThreadGetCacheConfig: cudaDeviceGetCacheConfig,
              cudaDevAttrMaxTimelineSemaphoreInteropSupported: cudaDevAttrTimelineSemaphoreInteropSupported}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::clockRate'], instead: Ask cudaDeviceGetAttribute for cudaDevAttrClockRate}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::memoryClockRate'],
     instead: Ask cudaDeviceGetAttribute for cudaDevAttrMemoryClockRate}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::computeMode'], instead: Ask cudaDeviceGetAttribute for cudaDevAttrComputeMode}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::kernelExecTimeoutEnabled'],
     instead: Ask cudaDeviceGetAttribute for cudaDevAttrKernelExecTimeout}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::singleToDoublePrecisionPerfRatio'],
     instead: Ask cudaDeviceGetAttribute for cudaDevAttrSingleToDoublePrecisionPerfRatio}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::deviceOverlap'], instead: Use asyncEngineCount}
  - {product: CUDA, gone: '13.0', names: ['cudaDeviceProp::maxTexture1DLinear'], instead: Call cudaDeviceGetTexture1DLinearMaxWidth}
  - product: CUDA
    gone: '13.0'
    names: [cudaLaunchCooperativeKernelMultiDevice, cudaLaunchParams, 'cudaDeviceProp::cooperativeMultiDeviceLaunch',
            cudaDevAttrCooperativeMultiDeviceLaunch, 'cooperative_groups::this_multi_grid', 'cooperative_groups::multi_grid_group']
    instead: Call cudaLaunchCooperativeKernel on each device, and synchronise them with events
  - {product: CUDA, gone: '13.0', names: [cudaSetDoubleForDevice, cudaSetDoubleForHost], instead: Remove the call. It did nothing}
  - product: CUDA
    gone: '13.0'
    names: [cudaMemAdvise_v2, cudaMemPrefetchAsync_v2, cudaGraphAdd*_v2, cudaGraphGetEdges_v2, cudaGraphNodeGet*_v2,
            cudaGraphRemoveDependencies_v2, cudaStreamGetCaptureInfo_v3,
            cudaStreamUpdateCaptureDependencies_v2, cudaEventElapsedTime_v2]
    instead: Leave out the suffix. The plain name now takes those arguments
  - {product: CUDA, gone: '13.0', names: [cudaStreamGetCaptureInfo_v2],
     instead: 'Call cudaStreamGetCaptureInfo, with nullptr for the edge data'}
  - product: CUDA
    gone: '13.0'
    names: [cudaMemAdvise, cudaMemPrefetchAsync]
    error: 'error[^\n]*cudaMemLocation|note[^\n]*to .(struct )?cudaMemLocation'
    instead: 'Pass the device as cudaMemLocation{cudaMemLocationTypeDevice, device}. cudaMemPrefetchAsync takes 0 for flags after it'
  - product: CUDA
    gone: '13.0'
    names: [cuCtxCreate]
    error: 'too few arguments|CUctxCreateParams'
    instead: Pass nullptr as a new second argument
  - product: CUDA
    gone: '13.0'
    names: [cudaGraphAddDependencies, cudaGraphRemoveDependencies, cudaGraphGetEdges, cudaGraphAddNode, cudaGraphNodeGetDependencies,
            cudaGraphNodeGetDependentNodes, cudaStreamGetCaptureInfo, cudaStreamUpdateCaptureDependencies]
    error: 'too few arguments|error[^\n]*cudaGraphEdgeData'
    instead: Pass nullptr for the edge data, which now stands before the count
  - product: CUDA
    gone: '13.0'
    names: [cuda_texture_types.h, cuda_surface_types.h, texture_fetch_functions.h, surface_functions.h]
    instead: Remove the include. cuda_runtime.h has what is left of it
  - {product: CUDA, gone: '13.0', names: [nvfunctional], instead: Pass the function as a template argument or a pointer}
  - {product: CUDA, gone: '13.0', names: [CUFFT_INCOMPLETE_PARAMETER_LIST, CUFFT_PARSE_ERROR, CUFFT_LICENSE_ERROR],
     instead: Remove that case. cuFFT no longer returns it}

  # CUDA 13 comes with CCCL 3.
  - {product: CUDA, gone: '13.0', names: ['cub::Sum'], instead: 'Use cuda::std::plus<>, from <cuda/std/functional>'}
  - {product: CUDA, gone: '13.0', names: ['cub::Max'], instead: 'Use cuda::maximum<>, from <cuda/functional>'}
  - {product: CUDA, gone: '13.0', names: ['cub::Min'], instead: 'Use cuda::minimum<>, from <cuda/functional>'}
  - {product: CUDA, gone: '13.0', names: ['cub::Equality', 'cub::Inequality', 'cub::Difference', 'cub::Division'],
     instead: 'Use cuda::std::equal_to<>, not_equal_to<>, minus<> or divides<>, from <cuda/std/functional>'}
  - product: CUDA
    gone: '13.0'
    names: ['cub::CountingInputIterator', 'cub::ConstantInputIterator', 'cub::TransformInputIterator', 'cub::DiscardOutputIterator',
            cub/iterator/counting_input_iterator.cuh, cub/iterator/constant_input_iterator.cuh,
            cub/iterator/transform_input_iterator.cuh, cub/iterator/discard_output_iterator.cuh]
    instead: Use thrust::counting_iterator, constant_iterator, transform_iterator or discard_iterator, from <thrust/iterator/>
  - {product: CUDA, gone: '13.0', names: ['cub::LaneId', 'cub::WarpId', 'cub::LaneMask??'],
     instead: 'Use cuda::ptx::get_sreg_laneid, get_sreg_warpid or get_sreg_lanemask_lt and its kin, from <cuda/ptx>'}
  - {product: CUDA, gone: '13.0', names: ['cub::CTA_SYNC*', 'cub::WARP_SYNC', 'cub::WARP_ANY', 'cub::WARP_ALL', 'cub::WARP_BALLOT'],
     instead: 'Use __syncthreads, __syncwarp, __any_sync, __all_sync or __ballot_sync'}
  - {product: CUDA, gone: '13.0', names: ['cub::Int2Type'], instead: 'Use cuda::std::integral_constant<int, N>'}
  - {product: CUDA, gone: '13.0', names: ['cub::FpLimits'], instead: 'Use cuda::std::numeric_limits, from <cuda/std/limits>'}
  - {product: CUDA, gone: '13.0', names: ['cub::DivideAndRoundUp', CUB_QUOTIENT_CEILING, CUB_ROUND_UP_NEAREST],
     instead: 'Use cuda::ceil_div or cuda::round_up, from <cuda/cmath>'}
  - {product: CUDA, gone: '13.0', names: [CUB_MIN, CUB_MAX, 'cub::min', 'cub::max'], instead: 'Use cuda::std::min or cuda::std::max'}
  - {product: CUDA, gone: '13.0', names: ['cub::Swap'], instead: 'Use cuda::std::swap, from <cuda/std/utility>'}
  - {product: CUDA, gone: '13.0', names: ['cub::GridBarrier*', cub/grid/grid_barrier.cuh], instead: 'Use cooperative_groups::this_grid().sync()'}
  - {product: CUDA, gone: '13.0', names: ['cub::DeviceSpmv', cub/device/device_spmv.cuh], instead: Use cusparseSpMV}
  - {product: CUDA, gone: '13.0', names: [cub/util_compiler.cuh],
     instead: 'Remove the include, and test __NVCC__, __clang__ or __GNUC__ in place of its macros'}
  - {product: CUDA, gone: '13.0', names: ['cub::Mutex', cub/host/mutex.cuh], instead: 'Use std::mutex'}
  - {product: CUDA, gone: '13.0', names: ['thrust::identity'], instead: 'Use cuda::std::identity, which takes no template argument'}
  - {product: CUDA, gone: '13.0', names: ['thrust::unary_function', 'thrust::binary_function'], instead: Remove the base class. Nothing needs it}
  - {product: CUDA, gone: '13.0', names: ['thrust::not1', 'thrust::not2', 'thrust::unary_negate', 'thrust::binary_negate'],
     instead: 'Use thrust::not_fn'}
  - {product: CUDA, gone: '13.0', names: ['thrust::optional', 'thrust::nullopt', 'thrust::make_optional', thrust/optional.h],
     instead: 'Use cuda::std::optional, from <cuda/std/optional>'}
  - {product: CUDA, gone: '13.0', names: ['thrust::numeric_limits', thrust/limits.h], instead: 'Use cuda::std::numeric_limits, from <cuda/std/limits>'}
  - {product: CUDA, gone: '13.0', names: ['thrust::null_type'], instead: 'Remove it. thrust::tuple takes any number of types'}
  - {product: CUDA, gone: '13.0', names: ['thrust::async', thrust/async/*, thrust/future.h, thrust/event.h],
     instead: 'Run the plain algorithm with thrust::cuda::par_nosync.on(stream)'}
  - {product: CUDA, gone: '13.0', names: [thrust/type_traits/remove_cvref.h, thrust/type_traits/void_t.h], instead: 'Use <cuda/std/type_traits>'}

  - {product: ROCm, gone: '6.0', names: ['hipDeviceProp_t*::gcnArch'], instead: 'Use gcnArchName, which is a text such as gfx90a'}
  - {product: ROCm, gone: '6.0', names: ['hipPointerAttribute_t::memoryType'], instead: Use its member type}
  - {product: ROCm, gone: '6.0', renamed: {hiparray: hipArray_t}}
  - {product: ROCm, gone: '6.0', names: [hipDeviceAttributeGcnArch*, hipDeviceAttributeArch, hipDeviceAttributeName, hipDeviceAttributeUuid],
     instead: Call hipGetDeviceProperties}
  - {product: ROCm, gone: '6.0', names: [hip/hcc_detail/*, hip/nvcc_detail/*], instead: 'Include <hip/hip_runtime.h>, or the header of that name in hip/amd_detail'}
  - {product: ROCm, gone: '7.0', names: [__AMDGCN_WAVEFRONT_SIZE, __AMDGCN_WAVEFRONT_SIZE__],
     instead: 'Use warpSize, or choose a constant by architecture: 64 under __GFX9__, and otherwise 32'}
  - {product: ROCm, gone: '7.0', names: [warpSize], error: 'constant expression',
     instead: 'warpSize is no longer a constant. Choose one by architecture: 64 under __GFX9__, and otherwise 32'}
  - {product: ROCm, gone: '7.0', names: [hipblasDatatype_t, 'HIPBLAS_[RC]_*'],
     instead: 'Use hipDataType and HIP_R_32F and its kin, and hipblasComputeType_t for the compute type of a GEMM'}
  - {product: ROCm, gone: '7.0', names: [hipblasComplex, hipblasDoubleComplex], instead: Use hipComplex or hipDoubleComplex}

# What other headers used to bring in, by the header that declares it.
undeclared:
  cfloat: [FLT_MAX, FLT_MIN, FLT_EPSILON, DBL_MAX, DBL_MIN, DBL_EPSILON]
  climits: [INT_MAX, INT_MIN, UINT_MAX, LONG_MAX, LONG_MIN, ULONG_MAX, LLONG_MAX, LLONG_MIN, ULLONG_MAX, SHRT_MAX, CHAR_BIT]
  cstdint: ['uint[0-9]*_t', 'int[0-9]*_t', uintptr_t, intptr_t, 'std::uint[0-9]*_t', 'std::int[0-9]*_t', 'std::uintptr_t', SIZE_MAX,
            'INT[0-9]*_MAX', 'UINT[0-9]*_MAX']
  cassert: [assert]
  cstdio: [printf, fprintf, snprintf, stderr, 'std::printf', 'std::fprintf', 'std::snprintf']
  cstring: [memcpy, memset, memcmp, strlen, strcmp, 'std::memcpy', 'std::memset', 'std::memcmp', 'std::strlen', 'std::strcmp']
  algorithm: ['std::sort', 'std::find', 'std::find_if', 'std::max_element', 'std::min_element', 'std::any_of', 'std::all_of',
              'std::for_each', 'std::transform', 'std::copy_n', 'std::remove_if', 'std::reverse']
  array: ['std::array']
  chrono: ['std::chrono']
  functional: ['std::function']
  iostream: ['std::cout', 'std::cerr']
  limits: ['std::numeric_limits']
  memory: ['std::unique_ptr', 'std::shared_ptr']
  mutex: ['std::mutex', 'std::lock_guard', 'std::call_once']
  numeric: ['std::accumulate', 'std::iota']
  stdexcept: ['std::runtime_error', 'std::logic_error', 'std::invalid_argument', 'std::out_of_range']
  tuple: ['std::tuple', 'std::make_tuple', 'std::tie']
  utility: ['std::exchange']
  thrust/count.h: ['thrust::count', 'thrust::count_if']
  thrust/distance.h: ['thrust::distance']
  thrust/execution_policy.h: ['thrust::device', 'thrust::host']
  thrust/extrema.h: ['thrust::max_element', 'thrust::min_element', 'thrust::minmax_element']
  thrust/host_vector.h: ['thrust::host_vector']
  thrust/iterator/constant_iterator.h: ['thrust::constant_iterator', 'thrust::make_constant_iterator']
  thrust/iterator/counting_iterator.h: ['thrust::counting_iterator', 'thrust::make_counting_iterator']
  thrust/iterator/zip_iterator.h: ['thrust::zip_iterator', 'thrust::make_zip_iterator']
  thrust/pair.h: ['thrust::pair', 'thrust::make_pair']
  thrust/reduce.h: ['thrust::reduce', 'thrust::reduce_by_key']
  thrust/remove.h: ['thrust::remove', 'thrust::remove_if']
  thrust/sequence.h: ['thrust::sequence']
  thrust/sort.h: ['thrust::sort', 'thrust::sort_by_key', 'thrust::stable_sort', 'thrust::stable_sort_by_key']
  thrust/tuple.h: ['thrust::tuple', 'thrust::make_tuple', 'thrust::get']
  thrust/unique.h: ['thrust::unique', 'thrust::unique_by_key']

# What CUDA declares only from some architecture on.
needs_arch:
  - {arch: 53, names: [__hadd2, __hsub2, __hmul, __hmul2, __hfma, __hfma2, __hsub, __hdiv, __hneg, __hgt, __hlt, __heq, hexp, hsqrt, h2exp]}
  - {arch: 60, names: [atomicAdd_block, atomicAdd_system, atomicCAS_block, atomicCAS_system, atomicExch_system]}
  - {arch: 60, names: [atomicAdd], error: 'argument types are: \((volatile )?double \*'}
  - {arch: 61, names: [__dp4a, __dp2a_lo, __dp2a_hi]}
  - {arch: 70, names: [__nanosleep, __match_any_sync, __match_all_sync, nvcuda, wmma, 'nvcuda::wmma']}
  - {arch: 70, names: [nvcuda, wmma], error: 'must be a (class or )?namespace name'}
  - {arch: 70, names: [atomicAdd], error: 'argument types are: \((__)?half \*'}
  - {arch: 80, names: ['__reduce_*_sync', 'nvcuda::precision', 'nvcuda::__float_to_tf32']}
  - {arch: 80, names: [atomicAdd], error: 'argument types are: \((__)?nv_bfloat162? \*'}
  - {arch: 90, names: ['cooperative_groups::this_cluster', 'cooperative_groups::cluster_group']}
  - {arch: 90, names: [atomicAdd], error: 'argument types are: \(float[24] \*'}

# What PyTorch's C++ API no longer has.
pytorch:
  - names: [THC/THC.h, THC/THCGeneral.h, THC.h, THC/THCBlas.h, THC/THCTensor*, THC/THCNumerics.cuh, TH/*, TH.h]
    instead: Include <ATen/cuda/CUDAContext.h> and <ATen/ceil_div.h> in its place, and drop `extern THCState *state`
  - names: [THCudaCheck]
    instead: Use C10_CUDA_CHECK, from <c10/cuda/CUDAException.h>
  - names: [THCCeilDiv]
    instead: Use at::ceil_div, from <ATen/ceil_div.h>
  - names: [THCState, THCState_*]
    instead: Drop the state. at::cuda::getCurrentCUDAStream() gives the stream
  - names: [THCudaMalloc, THCudaFree]
    instead: Use c10::cuda::CUDACachingAllocator::raw_alloc and raw_delete
  - names: [THCudaTensor*, THFloatTensor*, THCTensor*]
    instead: Use at::Tensor
  - names: [AT_CHECK, THArgCheck]
    instead: Use TORCH_CHECK
  - names: [ATen/CUDAGeneratorImpl.h, ATen/CUDAGenerator.h]
    instead: Include <ATen/cuda/CUDAGeneratorImpl.h>
  - names: [DeprecatedTypeProperties]
    error: 'DeprecatedTypeProperties[^\n]*(ScalarType|CppTypeToScalarType)'
    instead: Give AT_DISPATCH a tensor's scalar_type(), and not its type()
  - names: [torch::linalg]
    instead: Call the functions whose names start with torch::linalg_
