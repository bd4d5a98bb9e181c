# Each unit/FOLDER/test_NAME.c is a program, FOLDER_NAME. Every other C file
# under unit/ is support code that any of them may use.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB_RECURSE TESTS CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB_RECURSE SUPPORT CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM SUPPORT ${TESTS})

add_library(test_support STATIC ${SUPPORT})
target_include_directories(test_support PUBLIC unit)
target_compile_definitions(test_support PUBLIC TENON_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -Wno-unused-parameter)
target_link_libraries(test_support PUBLIC tenon_core PkgConfig::CMOCKA)

foreach(source ${TESTS})
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Each drivers/NAME.c is a program, drive_NAME, through which Python tests reach pure code.
file(GLOB DRIVERS CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${DRIVERS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(drive_${name} ${source})
  target_link_libraries(drive_${name} PRIVATE tenon_core)
endforeach()

# The seeds of unit/sim/world, for `make simulate`.
add_executable(simulate simulate/main.c simulate/json_pool.c)
target_link_libraries(simulate PRIVATE test_support)

add_subdirectory(fuzz)
