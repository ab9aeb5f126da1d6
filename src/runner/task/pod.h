/* The runner as the first process of a Kubernetes pod (wire/pod.h). Each returns an exit status. */
#pragma once

/* `arguments` are what follows the word "pod". */
int pod_run_task(int count, char **arguments);
/* Keeps a pod alive as long as something is run in it now and then. */
int pod_idle(void);
