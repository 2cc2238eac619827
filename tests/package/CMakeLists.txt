foreach(way moved_install fetch_content add_subdirectory pkg_config plain_compiler shared_library)
    add_test(NAME package/${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way})
    # They compile, where other tests wait, so they count for more of the machine.
    set_tests_properties(package/${way} PROPERTIES
        ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} LABELS package PROCESSORS 3 TIMEOUT 300)
endforeach()
