# The target `libraries`. Loading a shared library costs each command a fraction of a millisecond, so most are
# linked statically. SQLite, OpenSSL, libarchive, libcurl and wslay are loaded on first use.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GLIB REQUIRED glib-2.0>=2.72)
find_path(WSLAY_HEADERS wslay/wslay.h REQUIRED)
find_path(CURL_HEADERS curl/curl.h REQUIRED)

add_library(libraries INTERFACE)
target_include_directories(libraries SYSTEM INTERFACE ${WSLAY_HEADERS} ${CURL_HEADERS})
target_compile_definitions(libraries INTERFACE GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72
                                               GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72)
target_include_directories(libraries SYSTEM INTERFACE ${GLIB_INCLUDE_DIRS})
list(REMOVE_ITEM GLIB_STATIC_LIBRARIES m pthread)
foreach(name ${GLIB_STATIC_LIBRARIES} pcre2-8 event_core jansson yaml sodium http_parser z)
    if(STOKER_SHARED_LIBRARIES)
        target_link_libraries(libraries INTERFACE ${name})
    else()
        find_library(STATIC_${name} lib${name}.a REQUIRED)
        target_link_libraries(libraries INTERFACE ${STATIC_${name}})
    endif()
endforeach()
target_link_libraries(libraries INTERFACE Threads::Threads m)
target_link_options(libraries INTERFACE -Wl,--as-needed)
