# Installs the libraries, the public headers, the command, the generator, and the files for
# find_package(Tenon) and pkg-config. The installed tree may be moved as a whole.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tenon")
set(data_dir "${CMAKE_INSTALL_DATADIR}/tenon")
set(links)
if(SKBUILD)
  set(links LIBRARY NAMELINK_SKIP)
endif()
install(TARGETS tenon tenon_program EXPORT Tenon ${links} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS tenon_command)
install(DIRECTORY include/tenon "${TENON_GENERATED}/include/tenon" TYPE INCLUDE)
install(FILES "${TENON_GENERATED}/Declarations.yaml" DESTINATION "${data_dir}")
install(DIRECTORY codegen DESTINATION "${data_dir}" PATTERN __pycache__ EXCLUDE)

install(EXPORT Tenon NAMESPACE tenon:: FILE TenonTargets.cmake DESTINATION "${package_dir}")
configure_package_config_file(cmake/TenonConfig.cmake.in TenonConfig.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS data_dir NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/TenonConfig.cmake" "${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake"
  cmake/TenonOperators.cmake DESTINATION "${package_dir}")

# Sets `result` to the linker's arguments for what a static library depends on.
function(tenon_static_flags library result)
  get_target_property(flags ${library} TENON_STATIC_DEPENDENCIES)
  list(TRANSFORM flags PREPEND -l REGEX "^[a-z]")
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(tenon_pkg_config name library requires description)
  file(RELATIVE_PATH to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  tenon_static_flags(${library} dependencies)
  list(JOIN dependencies " " dependencies)
  configure_file(cmake/tenon.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
tenon_pkg_config(tenon tenon "" "${PROJECT_DESCRIPTION}")
tenon_pkg_config(tenon-program tenon_program tenon "Runs exported PyTorch models")

if(NOT SKBUILD)
  include(InstallBazel)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME tenon-${TENON_VARIANT})
  set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
  set(CPACK_PACKAGE_CONTACT Tenon)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Otherwise apt would choose the OpenBLAS build that has threads of its own.
  if(TENON_BLAS_LIBRARY MATCHES "openblas-openmp")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
  endif()
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-jinja2, python3-yaml")
  foreach(relation PROVIDES CONFLICTS REPLACES)  # Only one variant can be installed at a time.
    set(CPACK_DEBIAN_PACKAGE_${relation} tenon)
  endforeach()
  include(CPack)
endif()
