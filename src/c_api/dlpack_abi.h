// The memory layouts, numbers and capsule names of the DLPack 1.0 protocol.
#pragma once

#include <cstdint>

namespace tenon::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

enum DeviceKind : int32_t { kHost = 1, kGpu = 2, kPinnedHost = 3 };
enum TypeCode : uint8_t {
  kSigned = 0,
  kUnsigned = 1,
  kIeeeFloat = 2,
  kBrainFloat = 4,
  kComplex = 5,
  kBoolean = 6,
  kFloat8E4M3Fn = 10,  ///< Version 1.1 added these two.
  kFloat8E5M2 = 12
};
enum Flag : uint64_t { kReadOnly = 1, kCopied = 2 };

/// The protocol passes a stream as its handle, or as one of these numbers.
enum SpecialStream : intptr_t { kNoOrdering = -1, kDefaultStream = 1, kPerThreadStream = 2 };

struct ElementType {
  uint8_t code, bits;
  uint16_t lanes;

  friend bool operator==(ElementType, ElementType) = default;
};

struct Array {
  void* data;
  int32_t device_kind, device_index;
  int32_t rank;
  ElementType type;
  int64_t* sizes;
  int64_t* strides;  ///< They count elements. Null means that the array is contiguous.
  uint64_t byte_offset;
};

/// A capsule holds this struct for a library that predates version 1.0. A consumer takes it over by
/// renaming the capsule, and calls the deleter when it is done.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Array array;
  void* context;
  void (*deleter)(Unversioned* self);
};

/// A capsule holds this struct from version 1.0 on. The fields after `flags` may differ in another
/// major version.
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned* self);
  uint64_t flags;
  Array array;
};

}  // namespace tenon::dlpack
