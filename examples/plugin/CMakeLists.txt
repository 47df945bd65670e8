# This example builds on its own, against an installed Tenon. README.md has the commands.
cmake_minimum_required(VERSION 3.22)
project(plugin LANGUAGES CXX)

if(NOT TARGET tenon::tenon)
  find_package(Tenon REQUIRED)
endif()

tenon_add_operators(audio YAML operators.yaml SOURCES snake.cpp snake.cu)

add_executable(direct direct.cpp)
target_link_libraries(direct PRIVATE audio)
