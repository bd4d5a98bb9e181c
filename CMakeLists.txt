cmake_minimum_required(VERSION 3.18)
project(tenon VERSION 0.1.0 LANGUAGES C CXX)

set(TENON_SANITIZE OFF CACHE STRING
  "ON for AddressSanitizer and UBSan, fuzzer for those and libFuzzer, thread for ThreadSanitizer")
if(TENON_SANITIZE)
  option(TENON_TESTS "Build the unit tests" ON)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT TENON_SANITIZE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# Assertions stay on: stopping is safer than acting on a broken invariant.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  libcurl libnghttp2 openssl libevent libevent_openssl libcjson yaml-0.1 expat zlib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>" -Wno-missing-field-initializers
  # Plans must not depend on whether the processor fuses a multiplication and an addition.
  -ffp-contract=off)
if(TENON_SANITIZE)
  include(cmake/sanitize.cmake)
else()
  include(cmake/harden.cmake)
endif()

include(cmake/embed.cmake)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "/src/cli/main\\.c$")
add_library(tenon_core STATIC ${SOURCES} src/cloud/aws/boot/toml.cpp)
embed_file(tenon_core ec2_instance_types_csv data/ec2-instance-types.csv)
embed_file(tenon_core fields_yaml data/fields.yaml)
embed_file(tenon_core node_pool_crd_yaml deploy/crds/nodepools.yaml)
embed_file(tenon_core completion_bash data/completion/tenon.bash)
embed_file(tenon_core completion_fish data/completion/tenon.fish)
embed_file(tenon_core completion_zsh data/completion/tenon.zsh)
file(GLOB WEB_FILES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/report/web/*)
foreach(file ${WEB_FILES})
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER web_${name} symbol)
  embed_file(tenon_core ${symbol} ${file})
endforeach()
target_include_directories(tenon_core PUBLIC src)
target_link_libraries(tenon_core PUBLIC PkgConfig::LIBS Threads::Threads m)
set_source_files_properties(src/base/version.c PROPERTIES
  COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

# toml++ is used as headers alone, and the C++ runtime is linked in: loading either as a shared
# library would cost memory in every process, whether or not it ever reads TOML.
find_path(TOMLPLUSPLUS_INCLUDE toml++/toml.h REQUIRED)
target_include_directories(tenon_core SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE})
set(TOML_OPTIONS -Os -g0 -fno-exceptions)
if(NOT TENON_SANITIZE STREQUAL fuzzer)
  list(APPEND TOML_OPTIONS -fno-sanitize=all) # it is slow to compile with them
endif()
set_source_files_properties(src/cloud/aws/boot/toml.cpp PROPERTIES COMPILE_OPTIONS "${TOML_OPTIONS}")
if(NOT TENON_SANITIZE)
  target_link_options(tenon_core PUBLIC -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()

add_executable(tenon src/cli/main.c)
target_link_libraries(tenon PRIVATE tenon_core)

if(NOT TENON_SANITIZE)
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()

if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
