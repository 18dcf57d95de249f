// The part of the host runtime that a launch function needs. Simulated launches run in order, at once.
#pragma once

#include <stdint.h>

typedef void *aclrtStream;
typedef int aclError;

constexpr aclError ACL_SUCCESS = 0;

inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
