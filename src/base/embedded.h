/* Files that the build puts into the program (cmake/embed.cmake). A NULL name ends an array. */
#pragma once

typedef struct EmbeddedFile {
    const char *name;
    const char *text;
} EmbeddedFile;

typedef struct EmbeddedData {
    const char *name;
    const unsigned char *data;
    unsigned size;
} EmbeddedData;

/* What web/ builds, if anything (cmake/console.cmake). */
extern const EmbeddedData console_files[];
/* src/python: the installer that plans carry to a node. */
extern const EmbeddedFile python_files[];
/* src/cloud/handshake.sh alone: what installs and starts the runner over ssh. */
extern const EmbeddedFile handshake_files[];
/* src/cli/login.sh alone: what finds and starts `stoker` over ssh. */
extern const EmbeddedFile login_files[];
/* src/cli/completion: a script for each shell, under its name. */
extern const EmbeddedFile completion_files[];
/* src/spec/frameworks/ray_node.py alone: what runs a node of Ray. */
extern const EmbeddedFile ray_files[];
/* src/spec/notebook: what runs JupyterLab, and the extension that it is given. */
extern const EmbeddedFile notebook_files[];
/* src/spec/ascend/model.sh alone: what runs a model of Ascend's benchmark. */
extern const EmbeddedFile ascend_files[];
/* src/why/rules.yaml alone: how failures are told from their logs. */
extern const EmbeddedFile rule_files[];
