# Describes a library to the driver, in the options of `fatlink build`, and takes its plan.

# Adds `<option>=<value>` to the description for each value.
function(_fatlink_describe name option values)
  if(NOT values STREQUAL "")
    string(REPLACE ";" "\n${option}=" lines "${option}=${values}\n")
    set_property(TARGET ${name} APPEND_STRING PROPERTY _FATLINK_description "${lines}")
  endif()
endfunction()

# Adds arguments that stand by themselves.
function(_fatlink_describe_plain name)
  string(JOIN "\n" lines ${ARGN} "")
  set_property(TARGET ${name} APPEND_STRING PROPERTY _FATLINK_description "${lines}")
endfunction()

# Runs one of the driver's cmake-* commands on the description. Its answers become variables plan_*.
macro(_fatlink_ask name command)
  _fatlink_get(${name} directory description)
  file(WRITE "${directory}/description.txt" "${description}")
  _fatlink_run(${name} answers ${command} "${directory}/description.txt" ${ARGN})
  cmake_language(EVAL CODE "${answers}")
endmacro()

# Describes the call's arguments, and the variables that are read at the call.
function(_fatlink_describe_call name)
  _fatlink_get(${name} directory archs)
  # A project that enables both languages must choose, and hears so from the driver.
  set(of_languages ${CMAKE_HIP_ARCHITECTURES} ${CMAKE_CUDA_ARCHITECTURES})
  _fatlink_first_set(archs archs GPU_TARGETS AMDGPU_TARGETS of_languages)
  if(archs STREQUAL "")
    _fatlink_fail(${name} "no architecture given. Pass ARCHS, or configure with a list such as "
      "-DGPU_TARGETS=gfx942,gfx1100 or -DGPU_TARGETS=sm_80,sm_90")
  endif()
  _fatlink_describe(${name} --arch "${archs}")
  _fatlink_describe(${name} --work-dir "${directory}")
  _fatlink_describe(${name} --root "${CMAKE_BINARY_DIR};${CMAKE_SOURCE_DIR}")
  separate_arguments(cxx_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  _fatlink_describe(${name} --cxx-flag "${cxx_flags}")
  _fatlink_describe(${name} --host-compiler "${CMAKE_CUDA_HOST_COMPILER}")
  _fatlink_describe_options(${name})
  _fatlink_describe_listed_sources(${name})

  _fatlink_ask(${name} cmake-targets)
  get_property(preset TARGET ${name} PROPERTY ${plan_language}_ARCHITECTURES)
  set_target_properties(${name} PROPERTIES _FATLINK_language ${plan_language}
    _FATLINK_archs "${plan_archs}" _FATLINK_arch_names "${plan_arch_names}"
    _FATLINK_typed_archs "${archs}" _FATLINK_preset_archs "${preset}"
    _FATLINK_listed_sources "${plan_listed_sources}" _FATLINK_project "${PROJECT_NAME}"
    _FATLINK_host_link_flags "${plan_host_link_flags}"
    _FATLINK_warnings_as_errors "${plan_warnings_as_errors}"
    _FATLINK_flags "${plan_flags} ${CMAKE_${plan_language}_FLAGS} ${CMAKE_FATLINK_FLAGS}")
  _fatlink_describe_compiler(${name})
endfunction()

# These keywords are options of the driver, spelled in capitals.
function(_fatlink_describe_options name)
  foreach(key max_threads batch_size wrapper_kernels max_registers max_spills max_stack
      max_shared_memory min_occupancy allow_copies compress no_compress lto no_pch relocatable)
    _fatlink_get(${name} ${key})
    string(REPLACE "_" "-" option --${key})
    if(NOT key MATCHES "compress|lto|no_pch|relocatable")
      _fatlink_describe(${name} ${option} "${${key}}")
    elseif(${key})
      _fatlink_describe_plain(${name} ${option})
    endif()
  endforeach()
endfunction()

# Generates a spec's sources. A change to what a spec or manifest comes from configures again.
function(_fatlink_describe_listed_sources name)
  _fatlink_get(${name} directory spec only manifest manifest_source_dir)
  set(inputs "")
  if(spec)
    _fatlink_first_set(patterns FATLINK_ONLY only)
    list(JOIN patterns "|" patterns)
    cmake_path(ABSOLUTE_PATH spec NORMALIZE)
    _fatlink_run(${name} printed generate "${spec}" -o "${directory}/generated" "--only=${patterns}")
    file(READ "${directory}/generated/inputs.txt" inputs)
    string(REGEX MATCHALL "[^\n]+" inputs "${inputs}")
    list(APPEND inputs "${directory}/generated/manifest.txt")
    _fatlink_describe(${name} --spec "${spec}")

    cmake_path(GET spec PARENT_PATH spec_dir)
    target_include_directories(${name} PRIVATE "${spec_dir}")
    target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${directory}/generated>")
    set_property(TARGET ${name} PROPERTY FATLINK_GENERATED_DIR "${directory}/generated")
  elseif(manifest)
    _fatlink_full_paths(inputs ${name} "${manifest}")
    _fatlink_describe(${name} --manifest "${inputs}")
  endif()
  if(manifest_source_dir)
    cmake_path(ABSOLUTE_PATH manifest_source_dir NORMALIZE)
    _fatlink_describe(${name} --source-dir "${manifest_source_dir}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs} "${CMAKE_FATLINK_COMPILER}")
endfunction()

# As with CMake's languages, a later change to the environment changes neither the compiler nor its
# launcher.
function(_fatlink_describe_compiler name)
  _fatlink_get(${name} language flags compiler launcher)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  _fatlink_describe_plain(${name} ${flags})
  _fatlink_first_set(compiler compiler CMAKE_${language}_COMPILER FATLINK_${language}_COMPILER)
  if(NOT compiler)
    _fatlink_ask(${name} cmake-compiler)
    set(compiler "${plan_compiler}")
    set(FATLINK_${language}_COMPILER "${compiler}" CACHE FILEPATH
      "The ${language} compiler of fatlink's libraries" FORCE)
  endif()
  _fatlink_describe(${name} --compiler "${compiler}")
  string(MD5 key "${language};${compiler};${flags}")
  set_property(TARGET ${name} PROPERTY _FATLINK_toolchain_key _FATLINK_toolchain_${key})

  if(NOT DEFINED CACHE{FATLINK_${language}_LAUNCHER})
    set(FATLINK_${language}_LAUNCHER "$ENV{CMAKE_${language}_COMPILER_LAUNCHER}" CACHE INTERNAL "")
  endif()
  _fatlink_first_set(launcher launcher CMAKE_FATLINK_COMPILER_LAUNCHER)
  set_property(TARGET ${name} PROPERTY _FATLINK_launcher ${launcher})
endfunction()

# Describes what the project may have set after the call.
function(_fatlink_describe_properties name)
  _fatlink_get(${name} language project launcher sources device_sources standalone_sources)
  _fatlink_describe(${name} --source "${sources}")
  _fatlink_describe(${name} --device-source "${device_sources}")
  _fatlink_describe(${name} --standalone-source "${standalone_sources}")

  # A program may link the libraries of several projects, whose targets and sources have one name.
  get_property(file_name TARGET ${name} PROPERTY OUTPUT_NAME)
  string(JOIN "/" full_name ${project} ${name} ${file_name})
  _fatlink_describe(${name} --library-name "${full_name}")

  get_property(of_language TARGET ${name} PROPERTY ${language}_COMPILER_LAUNCHER)
  _fatlink_first_set(launcher launcher of_language FATLINK_${language}_LAUNCHER)
  _fatlink_describe(${name} --launcher "${launcher}")

  get_property(own TARGET ${name} PROPERTY ${language}_VISIBILITY_PRESET)
  get_property(of_cxx TARGET ${name} PROPERTY CXX_VISIBILITY_PRESET)
  _fatlink_first_set(visibility own of_cxx)
  _fatlink_describe(${name} --visibility "${visibility}")
  get_property(hide_inlines TARGET ${name} PROPERTY VISIBILITY_INLINES_HIDDEN)
  if(hide_inlines)
    _fatlink_describe_plain(${name} --hide-inlines)
  endif()
  get_property(runtime TARGET ${name} PROPERTY ${language}_RUNTIME_LIBRARY)
  string(TOLOWER "${runtime}" runtime)
  _fatlink_describe(${name} --runtime "${runtime}")
endfunction()

# Gives the steps their sources and options, and the library what the vendor's runtime needs.
function(_fatlink_plan name)
  _fatlink_describe_properties(${name})
  _fatlink_get(${name} directory archs groups toolchain_key)
  get_property(options TARGET ${name} PROPERTY COMPILE_OPTIONS)
  file(WRITE "${directory}/options.txt" "${options}")
  # Libraries with one compiler and the same flags resolve the toolchain once in a configure step.
  get_property(toolchain GLOBAL PROPERTY ${toolchain_key})
  _fatlink_ask(${name} cmake-plan "--options-file=${directory}/options.txt" --toolchain=${toolchain})
  set_property(GLOBAL PROPERTY ${toolchain_key} ${plan_toolchain})
  get_property(libraries TARGET ${name} PROPERTY LINK_LIBRARIES)
  if(plan_count EQUAL 0 AND NOT libraries)
    _fatlink_fail(${name} "it has no source, and links nothing. Give SOURCES, DEVICE_SOURCES, "
      "STANDALONE_SOURCES, SPEC or MANIFEST")
  endif()
  file(READ "${directory}/options.txt" options)
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS "${options}")
  file(APPEND "${directory}/description.txt" "--compiler=${plan_compiler}\n")

  set_property(SOURCE ${plan_sources} DIRECTORY "${directory}" PROPERTY LANGUAGE FATLINK)
  foreach(group IN LISTS groups)
    # CMake refuses a target with no source, so an empty group keeps a file that it ignores.
    if(NOT plan_${group}_sources STREQUAL "")
      set_property(TARGET ${name}.${group} PROPERTY SOURCES "${plan_${group}_sources}")
    endif()
    set_property(TARGET ${name}.${group} PROPERTY _FATLINK_options
      "SHELL:${plan_editor_flags}" "${plan_${group}_options}")
  endforeach()
  set_property(TARGET ${name}.flags PROPERTY _FATLINK_options ${plan_flags_options})

  foreach(path IN LISTS plan_include_directories)
    target_include_directories(${name} SYSTEM PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${path}>")
  endforeach()
  target_compile_definitions(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${plan_host_definitions}>")
  _fatlink_link_privately(${name} ${plan_runtime_libraries})
  list(JOIN archs ", " archs)
  message(STATUS "fatlink: ${name}: ${plan_count} source(s) for ${archs}, with ${plan_compiler}")
  foreach(note IN LISTS plan_notes)
    message(STATUS "fatlink: ${name}: ${note}")
  endforeach()
endfunction()
