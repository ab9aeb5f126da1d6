/* `stoker-runner attach FOLDER`: joins standard input and output to the socket of a task on this machine. It
 * is what a detour (REQUEST_DETOUR) runs on the task's node. Returns the exit code. */
#pragma once

int attach_main(const char *folder);
