find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(tenon_command tenon.cpp models.cpp request.cpp inspect.cpp bench.cpp npy.cpp
  compare.cpp progress.cpp)
target_link_libraries(tenon_command PRIVATE tenon::program CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(tenon_command PRIVATE $<$<CONFIG:Release>:-O1>)
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin" INSTALL_RPATH "$ORIGIN/${to_library}")
if(NOT TENON_SHARED)
  tenon_search_order(tenon_command)
endif()
