/* A delegate is a program through which a task runs processes that are out of its runner's reach, and which
 * kills them at once if it gets TERM. Whoever starts the runner may name one in its environment. When the
 * task is stopped, the delegate is then spared until the grace is over, and the shell code passes the TERM
 * on. */
#pragma once

#define DELEGATE_NAME_VARIABLE "STOKER_DELEGATE"
#define DELEGATE_TERM_VARIABLE "STOKER_DELEGATE_TERM"
