/* The names that the kernel has looked up in a mount, and goes on to call by number. A node holds no
 * descriptor, so a folder of any size can be listed. */
#pragma once

#include <stdint.h>

typedef struct Node Node;

/* The number must be FUSE_ROOT_NODE, or one that the kernel has been given and has not forgotten. */
Node *node_of_number(uint64_t number);
/* Counts one more look-up of that name, and returns its number. */
uint64_t node_remember(Node *parent, const char *name);
void node_forget(Node *node, uint64_t lookups);

/* The way from the top to the node, and on to `name` unless that is NULL; to be freed. NULL if it has been
 * removed. */
char *node_path(const Node *node, const char *name);
void node_note_removal(Node *parent, const char *name);
void node_note_move(Node *parent, const char *name, Node *new_parent, const char *new_name);
