# The targets, and the two programs that run them: libFuzzer's, and the replay of kept inputs.
file(GLOB TARGETS CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets STATIC fuzz.c ${TARGETS}
  ../unit/support/fake_aws.c ../unit/support/fake_platform.c)
target_include_directories(fuzz_targets PUBLIC . ../unit)
target_compile_options(fuzz_targets PUBLIC -Wno-unused-parameter)
target_link_libraries(fuzz_targets PUBLIC tenon_core PkgConfig::CMOCKA)

add_executable(fuzz_replay replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
add_test(NAME fuzz_replay COMMAND fuzz_replay WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# Every build compiles this, so that lint sees it. Only Clang can link it.
add_library(fuzz_driver OBJECT libfuzzer.c mutate.c)
target_link_libraries(fuzz_driver PUBLIC fuzz_targets)
if(TENON_SANITIZE STREQUAL fuzzer)
  # Coverage of the mutator would tell nothing about an input.
  target_compile_options(fuzz_driver PRIVATE -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_driver)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
