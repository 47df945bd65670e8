# Makes share/tenon/bazel a Bazel module. It reaches the headers and the libraries by relative links.
set(module "${PROJECT_BINARY_DIR}/bazel")
file(MAKE_DIRECTORY "${module}/include")

function(tenon_bazel_link name target)
  get_filename_component(folder "${CMAKE_INSTALL_FULL_DATADIR}/tenon/bazel/${name}" DIRECTORY)
  file(RELATIVE_PATH relative "${folder}" "${target}")
  file(CREATE_LINK "${relative}" "${module}/${name}" SYMBOLIC)
endfunction()

tenon_bazel_link(include/tenon "${CMAKE_INSTALL_FULL_INCLUDEDIR}/tenon")
foreach(library tenon tenon_program)
  # Bazel gives a program the file that it linked, so that must be named by its soname.
  set(${library}_file lib${library}.so.${TENON_ABI_VERSION})
  if(NOT TENON_SHARED)
    set(${library}_file lib${library}.a)
  endif()
  tenon_bazel_link(${${library}_file} "${CMAKE_INSTALL_FULL_LIBDIR}/${${library}_file}")
  tenon_static_flags(${library} flags)
  list(TRANSFORM flags REPLACE "(.+)" "\"\\1\"")
  list(JOIN flags ", " ${library}_flags)
endforeach()

configure_file(cmake/BUILD.bazel.in bazel/BUILD.bazel @ONLY)
file(CONFIGURE OUTPUT bazel/MODULE.bazel CONTENT [[
module(name = "tenon", version = "@PROJECT_VERSION@")

bazel_dep(name = "rules_cc", version = "0.1.1")
]] @ONLY)
install(DIRECTORY "${module}" DESTINATION "${data_dir}")
