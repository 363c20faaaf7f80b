# A user's CMake project that enables just one language, which is not C.
cmake_minimum_required(VERSION 3.13)
project(consumer ${LANGUAGE})

find_package(restride REQUIRED COMPONENTS mpi)
if(LANGUAGE STREQUAL "Fortran")
    add_executable(program ../../../examples/mpi_heat.f90)
    target_link_libraries(program PRIVATE restride::mpi_fortran)
else()
    file(WRITE ${CMAKE_BINARY_DIR}/program.cpp "#include <restride/mpi.h>\n#include <cstdio>
        int main() { std::printf(\"%s%s\", RST_MPI_BUILT_WITH, rst_mpi_last_error()); }\n")
    add_executable(program ${CMAKE_BINARY_DIR}/program.cpp)
    target_link_libraries(program PRIVATE restride::mpi)
endif()
