// Modules and their functions, with libtorch's names and options. Link tenon::nn.
#pragma once

#include <tenon/nn/activations.h>
#include <tenon/nn/containers.h>
#include <tenon/nn/convolution.h>
#include <tenon/nn/dropout.h>
#include <tenon/nn/embedding.h>
#include <tenon/nn/init.h>
#include <tenon/nn/linear.h>
#include <tenon/nn/losses.h>
#include <tenon/nn/normalization.h>
#include <tenon/nn/pooling.h>
#include <tenon/nn/recurrent.h>
#include <tenon/nn/resampling.h>
#include <tenon/nn/transformer.h>
#include <tenon/nn/utils.h>
