# Defines redlock::compiled, for the source tree and the installed package alike. It is built in the consumer's own
# build, with the consumer's compiler and flags, and only if something links it.
if(NOT TARGET redlock_compiled)
    add_library(redlock_compiled STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/redlock-compiled.cpp")
    add_library(redlock::compiled ALIAS redlock_compiled)
    target_compile_definitions(redlock_compiled PUBLIC REDLOCK_SEPARATE_COMPILATION)
    target_link_libraries(redlock_compiled PUBLIC redlock::redlock)
    set_target_properties(redlock_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
endif()
