# Runs the generator. Sets TENON_GENERATED to the folder of what it writes.

set(TENON_GENERATED "${PROJECT_BINARY_DIR}/generated")
set(generator "${Python_EXECUTABLE}" -B -m codegen)
file(GLOB generator_files CONFIGURE_DEPENDS codegen/*.py codegen/templates/*.j2)

set(TENON_GENERATED_SOURCES
  native/entries_0.cpp native/entries_1.cpp native/entries_2.cpp native/entries_3.cpp
  native/dtype_checks.cpp native/formulas.cpp native/operator_table.cpp)
set(others autograd/derivatives.h autograd/derivatives.cpp include/tenon/compatibility/namespaces.h
  include/tenon/functions.h include/tenon/tensor_methods.inc native/declarations.h
  native/formulas.h native/operator_ids.h native/cpu/formula_bodies.inc native/cuda_stubs.cpp Declarations.yaml ops.pyi
  functions.pyi signatures.json)
list(TRANSFORM TENON_GENERATED_SOURCES PREPEND "${TENON_GENERATED}/")
list(TRANSFORM others PREPEND "${TENON_GENERATED}/")

# The generator leaves a file alone when its text is unchanged, so stamps record that it ran.
add_custom_command(OUTPUT "${TENON_GENERATED}/sources.stamp"
  BYPRODUCTS ${TENON_GENERATED_SOURCES} ${others}
  COMMAND ${generator} sources native_functions.yaml "${TENON_GENERATED}"
    --derivatives derivatives.yaml --autocast autocast.yaml
  COMMAND "${CMAKE_COMMAND}" -E touch "${TENON_GENERATED}/sources.stamp"
  DEPENDS native_functions.yaml derivatives.yaml autocast.yaml ${generator_files}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Generating the operators" VERBATIM)

file(GLOB kernel_files CONFIGURE_DEPENDS
  src/native/portable/* src/native/cuda/*.cu src/native/cuda/*.cuh src/native/cuda/*.h)
add_custom_command(OUTPUT "${TENON_GENERATED}/kernels.stamp"
  BYPRODUCTS "${TENON_GENERATED}/embedded_kernels.cpp"
  COMMAND ${generator} kernels src "${TENON_GENERATED}/embedded_kernels.cpp"
  COMMAND "${CMAKE_COMMAND}" -E touch "${TENON_GENERATED}/kernels.stamp"
  DEPENDS ${kernel_files} ${generator_files}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Embedding the CUDA kernels" VERBATIM)

add_custom_target(tenon_generate
  DEPENDS "${TENON_GENERATED}/sources.stamp" "${TENON_GENERATED}/kernels.stamp")

string(REPLACE "." ", " TENON_ABI_FIRST_NUMBERS "${TENON_ABI_FIRST_RELEASE}")
configure_file(Config.h.in "${TENON_GENERATED}/Config.h" @ONLY)
