/* Telling systemd that the server is ready, for a unit of Type=notify. */
#pragma once

/* Takes the manager's address out of the environment, where jobs would inherit it. Call it before any thread
 * or process is started. */
void systemd_take_address(void);
/* Does nothing unless systemd started this process. */
void systemd_report_ready(void);
