# The steps of one library that follow its compiles: link, bundle and embed.

# Sets `result` to the files of DEVICE_LIBRARIES for one architecture.
function(_fatlink_device_libraries result name arch)
  _fatlink_get(${name} device_libraries)
  get_property(source_dir TARGET ${name} PROPERTY SOURCE_DIR)
  get_property(binary_dir TARGET ${name} PROPERTY BINARY_DIR)
  string(REGEX REPLACE "[:+].*" "" processor "${arch}")
  set(files "")
  foreach(library IN LISTS device_libraries)
    if(TARGET "${library}")
      list(APPEND files "$<TARGET_FILE:${library}>")
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY "${source_dir}" NORMALIZE)
    set(found "")
    foreach(spelling "${processor}" "${arch}")
      string(REPLACE "{arch}" "${spelling}" file "${library}")
      get_source_file_property(generated "${file}" DIRECTORY "${binary_dir}" GENERATED)
      if(generated OR EXISTS "${file}" OR file STREQUAL library)
        set(found "${file}")
      endif()
      if(generated)
        set_property(TARGET ${name}.inputs APPEND PROPERTY SOURCES "${file}")
      endif()
    endforeach()
    if(NOT found)
      message(STATUS "fatlink: ${name}: ${arch} is linked without ${library}, which it lacks")
    endif()
    list(APPEND files ${found})
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

# The stamp lets an image that has not changed keep its time, so that nothing after it runs.
function(_fatlink_add_link name arch arch_name own_libraries)
  _fatlink_get(${name} directory out)
  foreach(library IN LISTS own_libraries)
    _fatlink_add_once(${name} libraries_${arch_name} "${library}")
  endforeach()
  _fatlink_expression_for(libraries ${name} libraries_${arch_name})
  _fatlink_expression_for(used ${name} used_${arch_name})
  _fatlink_expression_for(options ${name} device_link_options)
  _fatlink_expression_for(line ${name} line)
  set(objects "$<TARGET_OBJECTS:${name}.${arch_name}>")
  set(flags "$<TARGET_OBJECTS:${name}.flags>")
  set(base "${out}/${arch_name}")
  set(plan "${directory}/${arch_name}.fatlink-options")
  _fatlink_write_arguments(${name} "${base}.inputs" --object= "${objects}" --used= "${used}"
    --link-input= "${libraries}" --inputs= "${line}" --flags= "${flags}" $<0:> "${options}")
  # The link line, or an option such as -l, may make the link read a file that is not named here.
  _fatlink_get(${name} device_link_options is_linked)
  set(write_depfile "")
  set(read_depfile "")
  if(device_link_options OR is_linked)
    set(write_depfile -MF "${base}.d" -MQ "${base}.stamp")
    set(read_depfile DEPFILE "${base}.d")
  endif()
  add_custom_command(OUTPUT "${base}.stamp" BYPRODUCTS "${base}.elf" ${read_depfile}
    COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-step "${plan}" "--inputs=${base}.inputs"
      ${write_depfile} --keep-unchanged -o "${base}.elf"
    COMMAND "${CMAKE_COMMAND}" -E touch "${base}.stamp"
    DEPENDS "${CMAKE_FATLINK_COMPILER}" "${plan}" "${base}.inputs"
      "${objects}" "${used}" "${libraries}" "${line}" "${flags}"
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}"
    COMMENT "Linking device code of ${name} for ${arch}" VERBATIM)
  add_custom_target(${name}.${arch_name}.link DEPENDS "${base}.stamp")
  _fatlink_order_for_make(${name}.${arch_name}.link ${name}.${arch_name} ${name}.flags)
endfunction()

function(_fatlink_add_embed name)
  _fatlink_get(${name} directory out object arch_names)
  set(fat_binary "${out}/${name}.fatbin")
  list(TRANSFORM arch_names REPLACE ".+" "${out}/\\0.elf" OUTPUT_VARIABLE images)
  add_custom_command(OUTPUT "${fat_binary}"
    COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-step "${directory}/bundle.fatlink-options" ${images}
      -o "${fat_binary}"
    DEPENDS "${CMAKE_FATLINK_COMPILER}" "${directory}/bundle.fatlink-options" ${images}
    COMMENT "Bundling device code of ${name}" VERBATIM)

  set(libraries "")
  foreach(arch_name IN LISTS arch_names)
    _fatlink_expression_for(of_arch ${name} libraries_${arch_name})
    list(APPEND libraries "${of_arch}")
  endforeach()
  list(JOIN libraries "$<SEMICOLON>" libraries)
  set(libraries "$<REMOVE_DUPLICATES:${libraries}>")
  set(objects "$<TARGET_OBJECTS:${name}.host>")
  set(standalone "$<TARGET_OBJECTS:${name}.object>")
  _fatlink_expression_for(line ${name} line)
  _fatlink_expression_for(beside ${name} beside)
  _fatlink_expression_for(shared ${name} beside_shared)
  _fatlink_write_arguments(${name} "${out}/embed.inputs" $<0:> "${objects}" --beside= "${beside}"
    --beside-shared= "${shared}" --standalone= "${standalone}" --link-input= "${libraries}"
    --inputs= "${line}")
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_FATLINK_COMPILER}" cmake-step "${directory}/embed.fatlink-options"
      "--fat-binary=${fat_binary}" "--inputs=${out}/embed.inputs" -o "${object}"
    DEPENDS "${fat_binary}" "${directory}/embed.fatlink-options" "${out}/embed.inputs" "${objects}"
      "${standalone}" "${libraries}" "${line}" "${beside}" "${shared}"
    COMMENT "Embedding device code in ${name}" VERBATIM)

  add_custom_target(${name}.embed DEPENDS "${object}")
  list(TRANSFORM arch_names REPLACE ".+" "${name}.\\0.link" OUTPUT_VARIABLE links)
  _fatlink_order_for_make(${name}.embed ${links} ${name}.host ${name}.object)
  _fatlink_order_for_make(${name} ${name}.embed)
  set_property(TARGET ${name} PROPERTY FATLINK_FAT_BINARY "${fat_binary}")
endfunction()

# A program or shared library takes the device code of whatever is on its link line, and another
# library names the code that it leaves to a later link. Only CMake can work that line out, so
# <name>.line links the same things, with the driver in place of the linker. It is in the library's
# own directory, where the same imported targets are known.
function(_fatlink_add_link_line name)
  _fatlink_get(${name} directory out language relocatable)
  get_property(type TARGET ${name} PROPERTY TYPE)
  if(relocatable)
    return()
  endif()
  add_library(${name}.line MODULE EXCLUDE_FROM_ALL "${directory}/link-language.cpp")
  set_target_properties(${name}.line PROPERTIES LINKER_LANGUAGE CXX CUDA_RESOLVE_DEVICE_SYMBOLS OFF
    LIBRARY_OUTPUT_DIRECTORY "${out}$<0:>" PREFIX "" SUFFIX .txt LINK_WHAT_YOU_USE OFF
    AUTOMOC OFF AUTORCC OFF AUTOUIC OFF EXPORT_COMPILE_COMMANDS OFF
    CXX_LINKER_LAUNCHER "${CMAKE_FATLINK_COMPILER};cmake-link-line;${language};${type}")
  # The copy keeps its time unless a file with device code has changed.
  add_custom_command(TARGET ${name}.line POST_BUILD BYPRODUCTS "${out}/line.inputs"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:${name}.line>" "${out}/line.inputs"
    VERBATIM)
endfunction()

# Call it before the vendor's runtime is added. A library that links nothing else needs no scan.
function(_fatlink_use_link_line name)
  _fatlink_get(${name} out object arch_names host_link_flags is_linked in_cycle)
  _fatlink_items_of(objects ${name} SOURCES)
  list(FILTER objects INCLUDE REGEX "\\$<TARGET_OBJECTS:")
  get_property(libraries TARGET ${name} PROPERTY LINK_LIBRARIES)
  if(NOT TARGET ${name}.line OR "${libraries}${objects}" STREQUAL "")
    return()
  endif()
  set_property(TARGET ${name}.line APPEND PROPERTY SOURCES ${objects})
  # The last three are for the sources that a linked target may add.
  foreach(property LINK_LIBRARIES LINK_DIRECTORIES LINK_OPTIONS LINK_FLAGS
      COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    get_property(value TARGET ${name} PROPERTY ${property})
    set_property(TARGET ${name}.line PROPERTY ${property} "${value}")
  endforeach()
  if(NOT is_linked)
    # With the library's object on the line, the scan skips the code that is in its image.
    set_property(TARGET ${name}.line APPEND PROPERTY LINK_LIBRARIES "${object}")
    _fatlink_order_for_make(${name}.line ${name}.embed)
    if(NOT in_cycle)
      add_dependencies(${name} ${name}.line)
    endif()
    return()
  endif()
  set_property(TARGET ${name} PROPERTY _FATLINK_line "${out}/line.inputs")
  foreach(arch_name IN LISTS arch_names)
    _fatlink_order_for_make(${name}.${arch_name}.link ${name}.line)
  endforeach()

  # Neither CMake nor clang may link that device code again, which would make a second image.
  get_property(chosen TARGET ${name} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS SET)
  if(NOT chosen)
    set_property(TARGET ${name} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
  endif()
  get_property(type TARGET ${name} PROPERTY TYPE)
  if(type STREQUAL "EXECUTABLE")
    list(TRANSFORM host_link_flags REPLACE ".+"
      "$<$<OR:$<LINK_LANGUAGE:HIP>,$<LINK_LANG_AND_ID:CXX,Clang>>:\\0>")
    _fatlink_link_privately(${name} ${host_link_flags})
  endif()
endfunction()
