// The whole public API.
#pragma once

#include <tenon/call.h>
#include <tenon/context.h>
#include <tenon/cuda.h>
#include <tenon/from_memory.h>
#include <tenon/functions.h>
#include <tenon/grad_mode.h>
#include <tenon/indexing.h>
#include <tenon/program.h>
#include <tenon/safetensors.h>
#include <tenon/tensor.h>
#include <tenon/tensor_operators.h>
