# A user's CMake project.
cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(restride 99 QUIET)
if(restride_FOUND)
    message(FATAL_ERROR "A request for a later version was served.")
endif()
find_package(restride 0.1 REQUIRED)

add_executable(shared consumer.c)
target_link_libraries(shared PRIVATE restride::restride)
add_executable(static consumer.c)
target_link_libraries(static PRIVATE restride::static)

if(WITH_MPI)
    find_package(restride REQUIRED COMPONENTS mpi)
    file(WRITE ${CMAKE_BINARY_DIR}/mpi.c "#include <restride/mpi.h>\nint main(void) { return 0; }\n")
    add_executable(with_mpi ${CMAKE_BINARY_DIR}/mpi.c)
    target_link_libraries(with_mpi PRIVATE restride::mpi)
endif()
