#include <tenon/c_api.h>

#include <cstring>
#include <thread>

#include "c_api/dlpack_abi.h"
#include "support.h"

namespace tenon::test {
namespace {

#define EXPECT_OK(call) EXPECT_EQ(call, TENON_OK) << tenon_last_error()
#define EXPECT_REFUSED(call, message) \
  EXPECT_EQ(call, TENON_ERROR);       \
  EXPECT_THAT(tenon_last_error(), testing::HasSubstr(message))

using Floats = std::vector<float>;

tenon_value integer(int64_t number, const char* name = nullptr) {
  return {TENON_INTEGER, name, 0, {.integer = number}};
}

Floats floats_of(const tenon_value& value, size_t count) {
  Floats floats(count);
  EXPECT_EQ(value.kind, TENON_TENSOR);
  EXPECT_OK(tenon_tensor_to_bytes(value.as.tensor, floats.data(), sizeof(float) * count));
  return floats;
}

class CApi : public testing::Test {
 protected:
  CApi() {
    EXPECT_OK(tenon_tensor_from_bytes(data, sizeof(data), "float32", sizes, 2, &x.as.tensor));
  }
  ~CApi() override {
    tenon_value_free(&x);
    tenon_value_free(&result);
  }

  tenon_status call(const char* name, const std::vector<tenon_value>& arguments) {
    tenon_value_free(&result);
    return tenon_call(name, arguments.data(), arguments.size(), &result);
  }

  const float data[6] = {0, 1, 2, 3, 4, 5};
  const int64_t sizes[2] = {2, 3};
  tenon_value x{TENON_TENSOR, nullptr, 0, {}}, result{};
};

TEST_F(CApi, OperatorsTakeAndGiveEveryKindOfValue) {
  EXPECT_OK(call("add.Tensor", {x, {TENON_REAL, nullptr, 0, {.real = 0.5}}, integer(2, "alpha")}));
  EXPECT_EQ(floats_of(result, 6), (Floats{1, 2, 3, 4, 5, 6}));
  EXPECT_OK(call("t", {x}));
  EXPECT_EQ(floats_of(result, 6), (Floats{0, 3, 1, 4, 2, 5}));
  tenon_description description{};
  EXPECT_OK(tenon_tensor_describe(result.as.tensor, &description));
  EXPECT_STREQ(description.dtype, "float32");
  EXPECT_EQ(IntArrayRef(description.strides, description.rank), IntArrayRef({1, 3}));

  EXPECT_OK(call("max.dim", {x, integer(1)}));
  ASSERT_TRUE(result.kind == TENON_LIST && result.count == 2);
  EXPECT_EQ(floats_of(result.as.items[0], 2), (Floats{2, 5}));
  const tenon_value both[] = {x, x};
  EXPECT_OK(call("cat", {{TENON_LIST, nullptr, 2, {.items = both}}}));
  EXPECT_EQ(floats_of(result, 12).back(), 5);
  EXPECT_OK(call("ones", {{TENON_INTEGERS, nullptr, 2, {.integers = sizes}},
                          {TENON_TEXT, "device", 0, {.text = "cpu"}}}));
  EXPECT_EQ(floats_of(result, 6), Floats(6, 1));
  EXPECT_OK(call("result_type.Scalar", {x, {TENON_COMPLEX, nullptr, 0, {.parts = {0, 1}}}}));
  EXPECT_STREQ(result.as.text, "complex64");
  EXPECT_OK(call("equal", {x, x}));
  EXPECT_TRUE(result.kind == TENON_BOOL && result.as.integer == 1);
}

TEST_F(CApi, DlpackSharesMemoryAndCallsTheDeleterOnce) {
  DLManagedTensorVersioned* exported = nullptr;
  EXPECT_OK(tenon_tensor_to_dlpack(x.as.tensor, &exported));
  auto* ours = reinterpret_cast<dlpack::Versioned*>(exported);
  static_cast<float*>(ours->array.data)[0] = 9;
  EXPECT_EQ(floats_of(x, 6)[0], 9);

  int deletions = 0;
  dlpack::Versioned lent = *ours;
  lent.context = &deletions;
  lent.deleter = [](dlpack::Versioned* self) { ++*static_cast<int*>(self->context); };
  tenon_value borrowed{TENON_TENSOR, nullptr, 0, {}};
  const auto import = [&] {
    return tenon_tensor_from_dlpack(reinterpret_cast<DLManagedTensorVersioned*>(&lent),
                                    &borrowed.as.tensor);
  };
  lent.array.type.bits = 24;
  EXPECT_REFUSED(import(), "no dtype");
  lent.array = ours->array;
  lent.array.sizes = nullptr;
  EXPECT_REFUSED(import(), "expected the sizes");
  lent.array = ours->array;
  lent.flags = dlpack::kReadOnly;
  EXPECT_OK(import());
  EXPECT_REFUSED(call("zero_", {borrowed}), "read-only");
  EXPECT_EQ(deletions, 0);
  tenon_value_free(&borrowed);
  EXPECT_EQ(deletions, 1);
  ours->deleter(ours);
}

TEST_F(CApi, SafetensorsKeepTheirNames) {
  const std::string path = testing::TempDir() + "tenon-c-api-" + std::to_string(getpid());
  x.name = "weight";
  EXPECT_OK(tenon_save_safetensors(path.c_str(), &x, 1));
  EXPECT_OK(tenon_load_safetensors(path.c_str(), "cpu", &result));
  std::remove(path.c_str());
  ASSERT_EQ(result.count, 1);
  EXPECT_STREQ(result.as.items[0].name, "weight");
  EXPECT_EQ(floats_of(result.as.items[0], 6), floats_of(x, 6));
}

TEST_F(CApi, BadArgumentsGiveAStatusAndAMessage) {
  tenon_tensor* tensor = nullptr;
  tenon_program* program = nullptr;
  EXPECT_REFUSED(tenon_tensor_from_bytes(data, 20, "float32", sizes, 2, &tensor), "24 bytes");
  EXPECT_REFUSED(tenon_tensor_from_bytes(data, 24, "float", sizes, 2, &tensor), "no dtype named");
  EXPECT_REFUSED(tenon_tensor_from_bytes(nullptr, 24, "int32", sizes, 2, &tensor), "null pointer");
  EXPECT_REFUSED(tenon_tensor_to_bytes(x.as.tensor, &tensor, 8), "room for 24 bytes");
  EXPECT_REFUSED(tenon_tensor_share(nullptr, &tensor), "expected a tensor, got a null pointer");
  EXPECT_REFUSED(tenon_tensor_share(x.as.tensor, nullptr), "a place for the result");
  EXPECT_REFUSED(call(nullptr, {}), "an operator's name");
  EXPECT_REFUSED(call("relu", {{TENON_TENSOR, nullptr, 0, {}}}), "null pointer");
  EXPECT_REFUSED(call("relu", {{99, nullptr, 0, {}}}), "numbered 99");
  EXPECT_REFUSED(call("bitwise_not", {x}), "got float32");
  tenon_value cycle{TENON_LIST, nullptr, 1, {}};
  cycle.as.items = &cycle;
  EXPECT_REFUSED(call("cat", {cycle}), "nest");
  EXPECT_REFUSED(tenon_program_run(nullptr, &x, 1, &result), "expected a program");
  EXPECT_REFUSED(tenon_stream_synchronize(nullptr), "expected a stream");
  for (const std::string bytes : {"", "PK\3\4 and no more"}) {
    EXPECT_REFUSED(
        tenon_program_load_from_memory(bytes.data(), bytes.size(), nullptr, 0, nullptr, &program),
        bytes.empty() ? "not a .pt2 archive" : "the archive is damaged");
  }
  const tenon_value option = integer(1, "speed");
  EXPECT_REFUSED(tenon_program_load("model.pt2", &option, 1, nullptr, &program), "no option named");
  EXPECT_TRUE(tensor == nullptr && program == nullptr && result.kind == TENON_NONE);
  std::thread([] { EXPECT_STREQ(tenon_last_error(), ""); }).join();
}

TEST_F(CApi, AStreamBecomesCurrent) {
  tenon_stream* stream = nullptr;
  if (tenon_gpu_count() == 0) {
    EXPECT_EQ(tenon_stream_create(-1, &stream), TENON_ERROR);
    GTEST_SKIP() << "there is no GPU";
  }
  void* native = nullptr;
  EXPECT_OK(tenon_stream_create(-1, &stream));
  EXPECT_OK(tenon_stream_native(stream, &native));
  EXPECT_OK(tenon_stream_use(stream));
  EXPECT_EQ(cuda::Stream::current().native(), native);
  EXPECT_OK(call("_to_copy", {x, {TENON_TEXT, "device", 0, {.text = "cuda"}}}));
  EXPECT_OK(tenon_stream_synchronize(stream));
  EXPECT_EQ(floats_of(result, 6), floats_of(x, 6));
  EXPECT_OK(tenon_stream_use(nullptr));
  EXPECT_EQ(cuda::Stream::current().native(), nullptr);
  tenon_stream_free(stream);
}

}  // namespace
}  // namespace tenon::test
