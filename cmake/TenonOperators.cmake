# tenon_add_operators(<target> YAML <file> SOURCES <file>... [NAMESPACE <name>])
#
# Makes a plug-in: a library of the operators that the YAML declares. See docs/plugins.md.

function(tenon_add_operators target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "YAML;NAMESPACE" "SOURCES")
  if(NOT arg_YAML OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Expected tenon_add_operators(<target> YAML <file> SOURCES <file>... [NAMESPACE <name>])")
  endif()
  if(NOT arg_NAMESPACE)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAMESPACE)
  endif()
  get_filename_component(yaml "${arg_YAML}" ABSOLUTE)
  set(embedded)
  foreach(source IN LISTS arg_SOURCES)
    if(source MATCHES "\\.cu$")
      list(REMOVE_ITEM arg_SOURCES "${source}")
      get_filename_component(source "${source}" ABSOLUTE)
      list(APPEND embedded "${source}")
    endif()
  endforeach()

  tenon_find_generator_python()
  get_property(home GLOBAL PROPERTY TENON_GENERATOR_HOME)
  get_property(version GLOBAL PROPERTY TENON_VERSION)
  file(GLOB generator "${home}/codegen/*.py" "${home}/codegen/templates/*")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_generated")
  set(generated "${folder}/operators.cpp" "${folder}/include/${arg_NAMESPACE}/operators.h"
    "${folder}/private/${arg_NAMESPACE}/native.h")
  add_custom_command(OUTPUT ${generated}
    COMMAND "${Python_EXECUTABLE}" -B -m codegen plugin "${yaml}" "${folder}"
      --namespace "${arg_NAMESPACE}" --version "${version}" --embed ${embedded}
    COMMAND "${CMAKE_COMMAND}" -E touch ${generated}
    DEPENDS "${yaml}" ${embedded} ${generator}
    WORKING_DIRECTORY "${home}"
    COMMENT "Generating the operators of ${target}" VERBATIM)

  get_target_property(type tenon::tenon TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    add_library(${target} STATIC ${arg_SOURCES} ${generated})
  else()
    add_library(${target} SHARED ${arg_SOURCES} ${generated})
    # With this option, the link fails and names any declared function that has no definition.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}/include>" PRIVATE "${folder}/private")
  target_link_libraries(${target} PUBLIC tenon::tenon)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
endfunction()

macro(tenon_find_generator_python)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import jinja2, yaml"
    RESULT_VARIABLE tenon_status OUTPUT_QUIET ERROR_QUIET)
  if(NOT tenon_status EQUAL 0)
    message(FATAL_ERROR "The generator needs PyYAML and Jinja2 in ${Python_EXECUTABLE}. Install "
      "python3-yaml and python3-jinja2, or set Python_EXECUTABLE to a Python that has them.")
  endif()
endmacro()
