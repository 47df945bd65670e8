// The names of devices.
#include <charconv>
#include <ostream>

#include "core/check.h"

namespace tenon {
namespace {

const char* name_of(DeviceType type) {
  switch (type) {
    case kCPU: return "cpu";
    case kCUDA: return "cuda";
    case kMeta: break;
  }
  return "meta";
}

}  // namespace

Device::Device(const std::string& name) : type_(kCPU) {
  const size_t colon = name.find(':');
  bool valid = false;
  for (const DeviceType type : {kCPU, kCUDA, kMeta}) {
    if (name.compare(0, colon, name_of(type)) == 0) {
      type_ = type;
      valid = true;
    }
  }
  if (valid && colon != std::string::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index_);
    valid = parsed.ec == std::errc() && parsed.ptr == end && index_ >= 0;
  }
  TENON_CHECK(valid, R"(expected a device such as "cpu", "cuda", "cuda:1" or "meta", got "{}")",
              name);
}

std::string Device::str() const {
  return has_index() ? fmt::format("{}:{}", name_of(type_), int{index_}) : name_of(type_);
}

std::ostream& operator<<(std::ostream& stream, Device device) { return stream << device.str(); }
std::ostream& operator<<(std::ostream& stream, DeviceType type) { return stream << name_of(type); }

}  // namespace tenon
