/* A cell: the namespaces in which one ProFTPD serves one connection.
 *
 *     stoker server cell [--check] PROGRAM [NAME=FILE]...
 *
 * Its standard input is a socket. On that it is passed the client's connection with ProFTPD's configuration,
 * and passes back the FUSE device behind CELL_HOME. It ends with ProFTPD, and kills that when the socket is
 * closed. Each FILE is copied to NAME in CELL_FILES. With --check ProFTPD only reads its configuration, and
 * one more byte follows the device if that was sound. */
#pragma once

#define CELL_HOME "/home"
#define CELL_FILES "/etc"
#define CELL_USER "nobody"
#define CELL_CHECK_FLAG "--check"
