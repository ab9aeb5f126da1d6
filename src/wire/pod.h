/* How a Kubernetes pod starts its runner:
 *
 *     stoker-runner pod PREFIX FIRST [SECONDS]
 *
 * Its task folder is PREFIX followed by its rank, which is FIRST plus the pod's index. With SECONDS the
 * folder is the pod's own. The runner then waits at least that long for its plan, and that long after its end
 * for the server to remove its records. Its last word is POD_RESULT_PREFIX and its end record in hexadecimal.
 */
#pragma once

#define POD_INDEX_VARIABLE "JOB_COMPLETION_INDEX"
#define POD_ADDRESS_VARIABLE "STOKER_POD_ADDRESS"
#define POD_LAST_WORD_FILE "/dev/termination-log"
#define POD_RESULT_PREFIX "stoker-result "
