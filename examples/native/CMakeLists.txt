cmake_minimum_required(VERSION 3.24)
project(decode_block LANGUAGES CXX)

find_package(tensorferry REQUIRED)
add_executable(decode_block decode_block.cpp)
target_link_libraries(decode_block PRIVATE tensorferry::tensorferry)
