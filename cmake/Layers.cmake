# Each directory of src/ is a library that may use only the directories declared before it.
set(tenon_layers "")
# For code that runs once a query. It builds much faster.
set(tenon_light_optimization $<$<CONFIG:Release>:-O1>)

# tenon_layer(NAME [HOT] [USES library...]). HOT layers touch every row and get the optimiser's full attention.
function(tenon_layer name)
  cmake_parse_arguments(layer "HOT" "" "USES" ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS src/${name}/*.cpp src/${name}/*.hpp)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"[a-z_]+/")
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "^#include \"([a-z_]+)/.*" "\\1" directory "${line}")
      if(NOT directory MATCHES "^(tenon|${name})$" AND NOT directory IN_LIST tenon_layers)
        message(FATAL_ERROR "${file} includes a header of ${directory}/, which comes after ${name}/")
      endif()
    endforeach()
  endforeach()

  add_library(tenon_${name} STATIC ${files})
  tenon_group_sources(tenon_${name})
  list(TRANSFORM tenon_layers PREPEND tenon_ OUTPUT_VARIABLE earlier)
  target_link_libraries(tenon_${name} PRIVATE tenon_internal ${earlier} ${layer_USES})
  target_compile_options(tenon_${name} PRIVATE $<IF:$<BOOL:${layer_HOT}>,$<$<CONFIG:Release>:-O3>,${tenon_light_optimization}>)
  set(tenon_layers ${name} ${tenon_layers} PARENT_SCOPE)
endfunction()
