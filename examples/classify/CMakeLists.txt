# This example builds on its own, against an installed Tenon. README.md has the commands.
cmake_minimum_required(VERSION 3.22)
project(classify LANGUAGES CXX)

if(NOT TARGET tenon::tenon)
  find_package(Tenon REQUIRED)
endif()
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

add_executable(classify classify.cpp photograph.cpp resnet.cpp)
target_include_directories(classify SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(classify PRIVATE tenon::tenon CLI11::CLI11 nlohmann_json::nlohmann_json)
