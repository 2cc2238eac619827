# How the project's own programs are compiled. None of it reaches a consumer.
option(REDLOCK_UNITY "Compile each directory of tests as one file: a faster first build, slower rebuilds" ON)
set(REDLOCK_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/warnings.txt warnings)
add_compile_options(${warnings})

if(REDLOCK_SANITIZE)
    add_compile_options(-fsanitize=${REDLOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=${REDLOCK_SANITIZE})
endif()
