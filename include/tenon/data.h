// Datasets, and a loader that prepares their batches on threads. Link tenon::nn.
#pragma once

#include <tenon/data/datasets.h>
#include <tenon/data/loader.h>
#include <tenon/data/samplers.h>
#include <tenon/data/transforms.h>
