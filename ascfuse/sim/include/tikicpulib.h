// Huawei's CPU-debug builds take ICPU_RUN_KF from this header.
#pragma once

#include "kernel_operator.h"
