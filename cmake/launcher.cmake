# Makes fatlink the launcher of a project's compiles and links, with no change to the project:
#
#   cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=$(fatlink --cmake-dir)/launcher.cmake ...
#
# It sets each target's properties at the end of the configure step. So it sees any launcher that the
# project sets itself, and CMake's probes of the compilers run without it.

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/Driver.cmake")

# Sets `result` to a RULE_LAUNCH_* property as it holds for a target. Such a value is shell text.
function(_fatlink_rule_launcher result target directory property)
  get_property(of_target TARGET ${target} PROPERTY ${property})
  get_property(of_directory DIRECTORY "${directory}" PROPERTY ${property})
  get_property(global GLOBAL PROPERTY ${property})
  _fatlink_first_set(value of_target of_directory global)
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

function(_fatlink_warn_of_launcher launcher)
  get_property(named GLOBAL PROPERTY _FATLINK_other_launchers)
  list(JOIN launcher " " launcher)
  if(NOT launcher IN_LIST named)
    set_property(GLOBAL APPEND PROPERTY _FATLINK_other_launchers "${launcher}")
    message(WARNING "fatlink: compiles that have the launcher '${launcher}' run without fatlink. "
      "Only ccache and sccache can be combined with it.")
  endif()
endfunction()

# `fatlink --beside CACHE ...` keeps GPU sources for itself, and hands the rest to that cache. A rule
# comes before a language's launcher, so fatlink then sees both.
function(_fatlink_launch_compiles driver target directory)
  _fatlink_rule_launcher(rule ${target} "${directory}" RULE_LAUNCH_COMPILE)
  if(rule MATCHES "^(.* )?(\"([^\"]*/)?s?ccache\"|([^ \"]*/)?s?ccache)( .*)?$")
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE
      "${CMAKE_MATCH_1}\"${driver}\" --beside ${CMAKE_MATCH_2}${CMAKE_MATCH_5}")
    return()
  endif()
  foreach(language CXX HIP CUDA)
    get_property(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    if("${launcher}" MATCHES "(^|[/;=])fatlink($|;)")
      continue()
    elseif("${launcher}" MATCHES "^(.*;)?(([^;=]*/)?s?ccache(;.*)?)$")
      set(launcher ${CMAKE_MATCH_1} "${driver}" --beside ${CMAKE_MATCH_2})
    elseif(launcher OR rule)
      _fatlink_first_set(other launcher rule)
      _fatlink_warn_of_launcher("${other}")
    else()
      set(launcher "${driver}")
    endif()
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher})
  endforeach()
endfunction()

# Before CMake 4.1, HIP and CUDA have no linker launcher. RULE_LAUNCH_LINK covers the link and the
# device link of every language, but comes before a linker launcher, so it is used only without one.
function(_fatlink_launch_links driver target directory)
  set(found FALSE)
  foreach(language C CXX HIP CUDA Fortran)
    get_property(launcher TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER)
    if("${launcher}" MATCHES "cmake-link-line")
      return()
    endif()
    # ccache caches no link, and would take fatlink for the compiler.
    list(FILTER launcher EXCLUDE REGEX "(^|/)(fatlink|s?ccache)$")
    if(launcher)
      list(APPEND launcher "${driver}")
      set(found TRUE)
    endif()
    set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER ${launcher})
  endforeach()
  _fatlink_rule_launcher(rule ${target} "${directory}" RULE_LAUNCH_LINK)
  string(REGEX REPLACE "^.*ccache\"?$" "" rule "${rule}")
  if(NOT found)
    string(APPEND rule " \"${driver}\"")
  endif()
  string(STRIP "${rule}" rule)
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "${rule}")
endfunction()

# FindHIP and FindCUDA compile in custom commands, which take no launcher, and name each object so.
function(_fatlink_warn_of_custom_commands target)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "_generated_[^/]*\\.(hip|cu|cpp|cc|cxx)\\.o$")
  if(sources AND NOT "${HIP_HIPCC_EXECUTABLE}${CUDA_NVCC_EXECUTABLE}" MATCHES "/fatlink-links-")
    message(WARNING "fatlink: the GPU sources of ${target} run without fatlink, because FindHIP or "
      "FindCUDA compiles them in custom commands. Set HIP_HIPCC_EXECUTABLE or CUDA_NVCC_EXECUTABLE "
      "to the link of that name in the directory that 'fatlink --bin-dir' prints.")
  endif()
endfunction()

function(_fatlink_launch_in directory)
  _fatlink_find_driver(driver)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    get_property(is_step TARGET ${target} PROPERTY _FATLINK_options SET)
    if(type MATCHES "EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY" AND NOT is_step)
      _fatlink_launch_compiles("${driver}" ${target} "${directory}")
      _fatlink_warn_of_custom_commands(${target})
    endif()
    if(type MATCHES "EXECUTABLE|SHARED|MODULE")
      _fatlink_launch_links("${driver}" ${target} "${directory}")
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _fatlink_launch_in("${child}")
  endforeach()
endfunction()

# Deferring twice puts the call after those that the project defers.
cmake_language(DEFER CALL cmake_language DEFER CALL _fatlink_launch_in "${CMAKE_SOURCE_DIR}")
cmake_policy(POP)
