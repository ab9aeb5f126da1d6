# stoker-runner: a project of its own, so that it can be built with another compiler than the platform.
cmake_minimum_required(VERSION 3.22)
project(stoker-runner LANGUAGES C)

option(STOKER_STATIC "Link the runner statically, so that it runs on any node" OFF)
if(NOT STOKER_VERSION)
    set(STOKER_VERSION unknown)
endif()
if(PROJECT_IS_TOP_LEVEL)
    include(../../cmake/warnings.cmake)
endif()

# The runner carries the NVML probe inside it. That is for the node's glibc, whatever the runner is built with.
set(STOKER_GLIBC_COMPILER cc CACHE STRING "The compiler for the NVML probe")
set(probe ${CMAKE_CURRENT_BINARY_DIR}/nvml-probe)
set(probe_sources devices/nvml_probe.c ../wire/buffer.c ../wire/message.c)
add_custom_command(OUTPUT ${probe}
    COMMAND ${STOKER_GLIBC_COMPILER} -Os -s -D_GNU_SOURCE -I.. -ffunction-sections -o ${probe} ${probe_sources}
            -Wl,--gc-sections,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0
    DEPENDS ${probe_sources} devices/nvidia.h ../wire/device.h ../wire/link.h
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(devices/nvidia.c PROPERTIES OBJECT_DEPENDS ${probe}
                            COMPILE_DEFINITIONS NVML_PROBE_FILE="${probe}")
# Only so that the probe meets the same warnings and linters.
add_library(nvml-probe-check OBJECT devices/nvml_probe.c)
target_include_directories(nvml-probe-check PRIVATE ..)

# It carries the library that it preloads into sshd too.
set(preload ${CMAKE_CURRENT_BINARY_DIR}/one-account.so)
add_custom_command(OUTPUT ${preload}
    COMMAND ${STOKER_GLIBC_COMPILER} -Os -s -I.. -shared -fPIC -nostdlib -fno-stack-protector -U_FORTIFY_SOURCE
            -o ${preload} ssh/one_account.c
    DEPENDS ssh/one_account.c ../wire/ssh.h
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(ssh/sshd.c PROPERTIES OBJECT_DEPENDS ${preload}
                            COMPILE_DEFINITIONS PRELOAD_FILE="${preload}")
add_library(one-account-check OBJECT ssh/one_account.c)
target_include_directories(one-account-check PRIVATE ..)

add_executable(stoker-runner
    main.c
    datasets/copy.c
    datasets/folder_supply.c
    datasets/freshness.c
    datasets/keeper.c
    datasets/listing.c
    datasets/meter.c
    datasets/notes.c
    datasets/parallel.c
    datasets/room.c
    datasets/shelf.c
    datasets/stager.c
    devices/ascend.c
    devices/locks.c
    devices/nvidia.c
    devices/offer.c
    gang/hub.c
    gang/judge.c
    gang/line.c
    gang/network.c
    gang/ports.c
    gang/remote_shell.c
    gang/roster.c
    gang/seeker.c
    gang/straggler.c
    gang/vigil.c
    home/contents.c
    home/listing.c
    home/measure.c
    home/mount.c
    home/names.c
    home/nodes.c
    home/place.c
    serve/blobs.c
    serve/channel.c
    serve/commands.c
    serve/controllers.c
    serve/datasets.c
    serve/engines.c
    serve/helper.c
    serve/hierarchy.c
    serve/log_search.c
    serve/log_window.c
    serve/logs.c
    serve/merged_log.c
    serve/node.c
    serve/old_runners.c
    serve/operations.c
    serve/podman_service.c
    serve/records.c
    serve/release.c
    serve/root.c
    serve/serve.c
    serve/sessions.c
    serve/storage.c
    serve/survey.c
    serve/systemd.c
    serve/task_files.c
    serve/tasks.c
    serve/transfer.c
    serve/transport.c
    serve/tunnel.c
    serve/watch.c
    session/changes.c
    session/endpoint.c
    session/omissions.c
    session/page_socket.c
    session/session.c
    ssh/enter.c
    ssh/sshd.c
    system/cgroup.c
    system/door.c
    system/failure.c
    system/files.c
    system/loop.c
    system/mounts.c
    system/process.c
    system/sockets.c
    task/command.c
    task/container.c
    task/datasets.c
    task/delegate.c
    task/devices.c
    task/ending.c
    task/execute.c
    task/exits.c
    task/handover.c
    task/health.c
    task/helpers.c
    task/limits.c
    task/logs.c
    task/mask.c
    task/membership.c
    task/pod.c
    task/records.c
    task/reminder.c
    task/run.c
    task/sampler.c
    task/scratch.c
    task/sessions.c
    task/snapshot.c
    task/spawn.c
    task/startup.c
    task/steps.c
    task/tenancy.c
    task/unpack.c
    task/values.c
    task/warning_signal.c
    task/watch.c
    watch/bad_loss.c
    watch/capture.c
    watch/event_files.c
    watch/event_search.c
    watch/inspection.c
    watch/recipients.c
    watch/usage.c
    watch/watcher.c
    ../wire/buffer.c
    ../wire/event_split.c
    ../wire/bundle.c
    ../wire/dataset.c
    ../wire/descriptor.c
    ../wire/device.c
    ../wire/ending_rule.c
    ../wire/link.c
    ../wire/manifest.c
    ../wire/message.c
    ../wire/odd_one.c
    ../wire/orders.c
    ../wire/partial.c
    ../wire/program.c
    ../wire/record.c
    ../wire/session.c
    ../wire/stacks.c)
target_include_directories(stoker-runner PRIVATE ..)
target_compile_definitions(stoker-runner PRIVATE STOKER_VERSION="${STOKER_VERSION}")
if(STOKER_STATIC)
    # It is sent to every node, and debugging information would be most of it. Functions keep their names.
    target_link_options(stoker-runner PRIVATE -static $<$<NOT:$<CONFIG:Debug>>:LINKER:--strip-debug>)
endif()
