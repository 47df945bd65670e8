# This example builds on its own, against an installed Tenon. README.md has the commands.
cmake_minimum_required(VERSION 3.22)
project(train LANGUAGES CXX)

if(NOT TARGET tenon::tenon)
  find_package(Tenon REQUIRED)
endif()
find_package(CLI11 REQUIRED)

add_executable(train train.cpp network.cpp)
target_link_libraries(train PRIVATE tenon::tenon CLI11::CLI11)
