// The basic Ascend C API for Atlas A2, as a recorder: each call is written down for the machine in Python.
//
// Names and argument orders are Huawei's. Integer fields are 64 bits wide here, so that a value that a chip would
// truncate reaches the machine whole and is refused.
#pragma once

#include "sim/frame.h"
#include "sim/queues.h"
#include "sim/copies.h"
#include "sim/vector.h"
#include "sim/cube.h"
