// Enough of the runtime for main.cpp, on host memory. Every timed run takes one millisecond.
#pragma once

#include <cstdlib>
#include <cstring>

using aclError = int;
using aclrtStream = void *;
using aclrtEvent = void *;
enum { ACL_SUCCESS, ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };

inline aclError aclrtMalloc(void **address, size_t bytes, int) { return !(*address = std::malloc(bytes)); }
inline aclError aclrtFree(void *address) { return std::free(address), 0; }
inline aclError aclrtMemcpy(void *to, size_t, const void *from, size_t bytes, int) { return !std::memcpy(to, from, bytes); }
inline aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent, aclrtEvent) { return *milliseconds = 1, 0; }

inline constexpr auto succeed = [](auto...) { return 0; };
inline constexpr auto aclInit = succeed, aclFinalize = succeed, aclrtSetDevice = succeed, aclrtResetDevice = succeed,
                      aclrtCreateStream = succeed, aclrtDestroyStream = succeed, aclrtSynchronizeStream = succeed,
                      aclrtCreateEvent = succeed, aclrtDestroyEvent = succeed, aclrtRecordEvent = succeed;
