/* FTP and SFTP. The server listens, and gives each connection a ProFTPD of its own in a cell (wire/cell.h),
 * which has the site's key and nothing else of the server's. That asks the server about the password
 * (server/files/radius.h), and only then is its mount joined to the user's link (server/files/mount_relay.h).
 * So no process of a user's sees a key or a password, and ProFTPD reaches no file by its own rights. */
#pragma once

#include "server/users.h"

/* Listens as the configuration says, until the server's lifetime ends. It blocks, so it is for start-up. */
Gateway *gateway_new(Server *server, GError **error);
/* Ends the connections that are, or are trying to be, that user's. */
void gateway_expel(Gateway *gateway, const User *user);
/* For the API: {ftp, sftp}, each null if it is off. */
json_t *gateway_describe(const Gateway *gateway);
