// The mark on everything that libtenon exports.
#pragma once

#define TENON_API __attribute__((visibility("default")))
