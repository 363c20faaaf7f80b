# A user's project, for installed.sh.
cmake_minimum_required(VERSION 3.13)
project(halo LANGUAGES Fortran)
find_package(restride REQUIRED COMPONENTS fortran)
add_executable(halo ../../../examples/halo.f90)
target_link_libraries(halo restride::fortran)
