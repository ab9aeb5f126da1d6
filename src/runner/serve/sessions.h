/* `stoker-runner attach FOLDER`: joins standard input and output to the socket of a task on this machine. It
 * is what a detour (LINK_SESSION) runs on the task's node. Returns the exit code. */
#pragma once

int attach_main(const char *folder);
