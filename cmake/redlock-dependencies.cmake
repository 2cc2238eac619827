# Finds what redlock needs on the machine that uses it, for the source tree and the installed package alike.
# Defines redlock::hiredis, and redlock::tls where there is OpenSSL; or sets redlock_NOT_FOUND_MESSAGE.

# Debian's hiredis has no usable CMake package, so look for the files.
find_path(REDLOCK_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
find_library(REDLOCK_HIREDIS_LIBRARY hiredis)
if(NOT REDLOCK_HIREDIS_INCLUDE_DIR OR NOT REDLOCK_HIREDIS_LIBRARY)
    set(redlock_NOT_FOUND_MESSAGE
        "redlock needs hiredis. Install libhiredis-dev, or add its prefix to CMAKE_PREFIX_PATH.")
    return()
endif()
find_package(Threads REQUIRED)
find_package(OpenSSL QUIET)

# The headers of an imported target are system headers, which hiredis 1.3 needs under -Wpedantic.
if(NOT TARGET redlock::hiredis)
    add_library(redlock::hiredis UNKNOWN IMPORTED GLOBAL)
    set_target_properties(redlock::hiredis PROPERTIES
        IMPORTED_LOCATION "${REDLOCK_HIREDIS_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${REDLOCK_HIREDIS_INCLUDE_DIR}")
endif()

if(OpenSSL_FOUND AND NOT TARGET redlock::tls)
    add_library(redlock::tls INTERFACE IMPORTED GLOBAL)
    target_link_libraries(redlock::tls INTERFACE redlock::redlock OpenSSL::SSL)
endif()
