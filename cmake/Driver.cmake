# The driver, as the package finds it and runs it at configure time.

function(_fatlink_use_install)
  file(REAL_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" package)
  cmake_path(SET driver NORMALIZE "${package}/../../../bin/fatlink")
  if(NOT EXISTS "${driver}")
    message(FATAL_ERROR "This install of fatlink is incomplete: there is no ${driver}")
  endif()
  if(NOT TARGET fatlink::fatlink)
    add_executable(fatlink::fatlink IMPORTED GLOBAL)
    set_property(TARGET fatlink::fatlink PROPERTY IMPORTED_LOCATION "${driver}")
  endif()
  set(FATLINK_ONLY "" CACHE STRING "Build only the specialisations that match this pattern")

  # The rule is in the cache so that it holds in every directory.
  set(CMAKE_FATLINK_COMPILER "${driver}" CACHE INTERNAL "")
  set(CMAKE_FATLINK_COMPILE_OBJECT
    "<CMAKE_FATLINK_COMPILER> cmake-step <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c <SOURCE>"
    CACHE INTERNAL "")
  set(CMAKE_INCLUDE_FLAG_FATLINK -I CACHE INTERNAL "")
endfunction()

# Sets `output` to what the driver printed. Its errors stop the configure step.
function(_fatlink_run output)
  execute_process(COMMAND "${CMAKE_FATLINK_COMPILER}" ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    RESULT_VARIABLE status OUTPUT_VARIABLE printed ERROR_VARIABLE messages
    ERROR_STRIP_TRAILING_WHITESPACE)
  # CMake reflows lines that are not indented.
  string(REPLACE "\n" "\n " messages " ${messages}")
  if(NOT status EQUAL 0)
    if(NOT status MATCHES "^[0-9]+$")
      string(APPEND messages "${CMAKE_FATLINK_COMPILER}: ${status}")
    endif()
    message(FATAL_ERROR "fatlink_add_library(${name}):\n${messages}")
  elseif(NOT messages STREQUAL " ")
    message(WARNING "fatlink_add_library(${name}):\n${messages}")
  endif()
  set(${output} "${printed}" PARENT_SCOPE)
endfunction()

# Sets `result` to the first of the variables that is not empty. ENV{X} names one too.
function(_fatlink_first_set result)
  set(value "")
  foreach(variable IN LISTS ARGN)
    if(variable MATCHES "^ENV{(.*)}$")
      set(value "$ENV{${CMAKE_MATCH_1}}")
    else()
      set(value "${${variable}}")
    endif()
    if(NOT value STREQUAL "" AND NOT value MATCHES "NOTFOUND$")
      break()
    endif()
    set(value "")
  endforeach()
  set(${result} "${value}" PARENT_SCOPE)
endfunction()
