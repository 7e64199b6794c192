# Each test_*.c is a cmocka program. It may reach past the public API, into src/.
find_library(cmocka cmocka REQUIRED)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)

add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ../src)
target_compile_definitions(test_support PUBLIC $<TARGET_PROPERTY:kinhop_objects,COMPILE_DEFINITIONS>)
set_source_files_properties(support/real_sets.c PROPERTIES
  COMPILE_DEFINITIONS DEFAULT_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_link_libraries(test_support PUBLIC kinhop_static ${cmocka} OpenMP::OpenMP_C m)
if(gpu STREQUAL cuda)
  target_sources(test_support PRIVATE support/small_gpu.cu)
  target_link_options(test_support PUBLIC
    LINKER:--wrap=cudaDeviceGetAttribute,--undefined=__wrap_cudaDeviceGetAttribute)
endif()
# For support/shortage.c, and so that support/saboteur.c can name the call that it fails.
if(KINHOP_SANITIZE AND NOT gpu STREQUAL cuda)
  foreach(call malloc calloc mmap pthread_create pthread_join)
    target_link_options(test_support PUBLIC LINKER:--wrap=${call},--undefined=__wrap_${call})
  endforeach()
  target_link_options(test_support PUBLIC LINKER:--export-dynamic-symbol=kinhop_*)
  target_link_libraries(test_support PUBLIC -l:libz.a)
  target_compile_definitions(test_support PUBLIC SYSTEM_CAN_REFUSE=true)
endif()

foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_sources(test_threads PRIVATE openmp_for_tsan.c)

target_compile_definitions(test_damage PRIVATE FILES="${CMAKE_CURRENT_SOURCE_DIR}/files")

foreach(example motif rank route search words)
  add_executable(example_${example} ../examples/${example}.c)
  target_link_libraries(example_${example} PRIVATE kinhop)
endforeach()

if(KINHOP_MPI)
  add_subdirectory(mpi)
endif()
