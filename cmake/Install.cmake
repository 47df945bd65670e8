# What `cmake --install` gives: the library, the public headers, the command, and find_package(Tenon).
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tenon")
install(TARGETS tenon tenon_program EXPORT Tenon INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS tenon_command)
install(DIRECTORY include/tenon "${TENON_GENERATED}/include/tenon" TYPE INCLUDE)
install(FILES "${TENON_GENERATED}/Declarations.yaml" DESTINATION "${CMAKE_INSTALL_DATADIR}/tenon")
install(EXPORT Tenon NAMESPACE tenon:: FILE TenonConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake" DESTINATION "${package_dir}")
