/* Tenon for C99, and for any language that can call it. Link tenon::program.
 *
 * A function that can fail returns a status, and no exception leaves it. It writes its result only
 * on success. The caller owns each result, and frees it with the function for its type, which
 * accepts null. No function keeps a pointer to an argument, except where it says so.
 *
 * Later releases only add to this header: no struct, number or signature changes. */
#ifndef TENON_C_API_H
#define TENON_C_API_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum { TENON_OK = 0, TENON_ERROR = 1, TENON_OUT_OF_MEMORY = 2 } tenon_status;

/* Returns the message of this thread's last failure. It is valid until the next one. */
const char* tenon_last_error(void);
const char* tenon_version(void);

/* Tensors. Dtypes and devices are named as in Python: "float32", "cpu", "cuda:1". */

typedef struct tenon_tensor tenon_tensor;
struct DLManagedTensorVersioned; /* DLPack's header defines it, from version 1.0 on. */

/* Its pointers are valid until what it describes is changed or freed. */
typedef struct {
  const char* name;  /* This is null for a tensor. */
  const char* dtype; /* This is null for a program's output that is None. */
  size_t rank;
  const int64_t* sizes;   /* A program gives those of its export, or -1 if they depend on data. */
  const int64_t* strides; /* They count elements. This is null for a program. */
  int32_t gpu;            /* This is the index of the device, or -1 if it is not a GPU. */
} tenon_description;

/* Makes a CPU tensor from a copy of `bytes` bytes, which hold its elements in row-major order. */
tenon_status tenon_tensor_from_bytes(const void* data, size_t bytes, const char* dtype,
                                     const int64_t* sizes, size_t rank, tenon_tensor** result);
/* Copies the elements from any device, in row-major order. `bytes` must be their exact size. */
tenon_status tenon_tensor_to_bytes(const tenon_tensor* tensor, void* data, size_t bytes);

/* These two share memory, and neither orders any streams. On success, an import takes `source`
 * over, and calls its deleter when the memory is no longer used. The caller must call the deleter
 * of an export. A conjugated view is exported as a copy. */
tenon_status tenon_tensor_from_dlpack(struct DLManagedTensorVersioned* source,
                                      tenon_tensor** result);
tenon_status tenon_tensor_to_dlpack(const tenon_tensor* tensor,
                                    struct DLManagedTensorVersioned** result);

tenon_status tenon_tensor_describe(const tenon_tensor* tensor, tenon_description* result);
/* Returns another handle to the same tensor, which is freed separately. */
tenon_status tenon_tensor_share(const tenon_tensor* tensor, tenon_tensor** result);
void tenon_tensor_free(tenon_tensor* tensor);

/* Values, which are the arguments and the results of operators and programs. */

enum {
  TENON_NONE = 0,
  TENON_TENSOR = 1,        /* as.tensor */
  TENON_BOOL = 2,          /* as.integer */
  TENON_INTEGER = 3,       /* as.integer */
  TENON_UNSIGNED = 4,      /* as.integer, which holds the bits of a uint64_t */
  TENON_REAL = 5,          /* as.real */
  TENON_COMPLEX = 6,       /* as.parts */
  TENON_TEXT = 7,          /* as.text, which also serves for a device */
  TENON_DTYPE = 8,         /* as.text */
  TENON_MEMORY_FORMAT = 9, /* as.text, such as "channels_last" */
  TENON_INTEGERS = 10,     /* as.integers and count. A result is never of this kind. */
  TENON_LIST = 11          /* as.items and count */
};

typedef struct tenon_value {
  int32_t kind;
  const char* name; /* This is null for an argument that is passed by position. */
  size_t count;
  union {
    tenon_tensor* tensor;
    int64_t integer;
    double real;
    double parts[2];
    const char* text;
    const int64_t* integers;
    const struct tenon_value* items;
  } as;
} tenon_value;

/* Frees all that a result holds, its tensors included, and makes it None. It is not for values that
 * the caller built. A result that is one tensor may be freed with tenon_tensor_free() instead. */
void tenon_value_free(tenon_value* result);

/* Operators */

/* Calls an overload by the name in its schema, such as "add.Tensor" or "relu". Several results come
 * as a list. */
tenon_status tenon_call(const char* name, const tenon_value* arguments, size_t count,
                        tenon_value* result);
tenon_status tenon_load_library(const char* path);
tenon_status tenon_set_num_threads(int32_t count);
tenon_status tenon_manual_seed(uint64_t seed);

/* Files. A file's tensors are a list of named values. */

tenon_status tenon_load_safetensors(const char* path, const char* device, tenon_value* result);
tenon_status tenon_save_safetensors(const char* path, const tenon_value* tensors, size_t count);

/* Programs, which behave as tenon/program.h says. */

typedef struct tenon_program tenon_program;

/* The options are named values: "device" (text), "dtype", "weights" (the text "int8", "int4" or
 * "float8"), "map_weights" (bool), "cached_shapes" (integer) and "disable" (a list of texts).
 * `share_weights_with` may be null. */
tenon_status tenon_program_load(const char* path, const tenon_value* options, size_t count,
                                const tenon_program* share_weights_with, tenon_program** result);
tenon_status tenon_program_load_from_memory(const void* data, size_t bytes,
                                            const tenon_value* options, size_t count,
                                            const tenon_program* share_weights_with,
                                            tenon_program** result);
/* Returns a program with these weights. It has new buffers if `share_buffers_with` is null. */
tenon_status tenon_program_session(const tenon_program* program,
                                   const tenon_program* share_buffers_with, tenon_program** result);
void tenon_program_free(tenon_program* program);

tenon_status tenon_program_count(const tenon_program* program, size_t* inputs, size_t* outputs);
tenon_status tenon_program_input(const tenon_program* program, size_t index,
                                 tenon_description* result);
tenon_status tenon_program_output(const tenon_program* program, size_t index,
                                  tenon_description* result);

/* Each input is a tensor or an integer, by position or by name. The result is always a list. */
tenon_status tenon_program_run(const tenon_program* program, const tenon_value* inputs,
                               size_t count, tenon_value* result);
tenon_status tenon_program_reset(const tenon_program* program);

/* CUDA streams, which behave as tenon/cuda.h says. A `gpu` of -1 means the current one. */

typedef struct tenon_stream tenon_stream;

/* Returns 0 if no GPU is usable. */
int32_t tenon_gpu_count(void);
tenon_status tenon_stream_create(int32_t gpu, tenon_stream** result);
/* Wraps a cudaStream_t, which must outlive every tensor that was used on it. */
tenon_status tenon_stream_wrap(void* native, int32_t gpu, tenon_stream** result);
tenon_status tenon_stream_native(const tenon_stream* stream, void** result);
/* Makes a stream and its GPU current on this thread. Null restores the earlier ones, and a thread
 * should pass it before it ends. */
tenon_status tenon_stream_use(const tenon_stream* stream);
/* Makes later work on `stream` wait for the work now on `other`. */
tenon_status tenon_stream_wait(const tenon_stream* stream, const tenon_stream* other);
tenon_status tenon_stream_synchronize(const tenon_stream* stream);
void tenon_stream_free(tenon_stream* stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
