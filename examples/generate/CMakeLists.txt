# This example builds on its own, against an installed Tenon. README.md has the commands.
cmake_minimum_required(VERSION 3.22)
project(generate LANGUAGES CXX)

if(NOT TARGET tenon::program)
  find_package(Tenon REQUIRED)
endif()
find_package(CLI11 REQUIRED)

add_executable(generate generate.cpp conversation.cpp sampling.cpp)
target_link_libraries(generate PRIVATE tenon::program CLI11::CLI11)
