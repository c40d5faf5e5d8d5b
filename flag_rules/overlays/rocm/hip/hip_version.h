/* For ROCm before 3.1. The rule that adds this folder defines HIP_VERSION, as major * 100 + minor. */
#pragma once

#ifndef HIP_VERSION_MAJOR
#define HIP_VERSION_MAJOR (HIP_VERSION / 100)
#endif
#ifndef HIP_VERSION_MINOR
#define HIP_VERSION_MINOR (HIP_VERSION % 100)
#endif
#ifndef HIP_VERSION_PATCH
#define HIP_VERSION_PATCH 0
#endif
