#include "runner/home/nodes.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "runner/system/files.h"
#include "wire/fuse.h"

struct Node {
    Node *parent; /* NULL for the top, and once it has been removed */
    char *name;
    uint64_t uses; /* look-ups and children */
};

static Node top;
static void *named; /* a search tree of those with a parent */

static int compare_nodes(const void *first, const void *second)
{
    const Node *one = first;
    const Node *other = second;
    if (one->parent != other->parent)
        return (uintptr_t)one->parent < (uintptr_t)other->parent ? -1 : 1;
    return strcmp(one->name, other->name);
}

static Node *find(Node *parent, const char *name)
{
    Node **found = tfind(&(Node){parent, (char *)name, 0}, &named, compare_nodes);
    return found ? *found : NULL;
}

static void attach(Node *node, Node *parent, const char *name)
{
    node->parent = parent;
    node->name = text_format("%s", name);
    parent->uses++;
    if (!tsearch(node, &named, compare_nodes))
        abort();
}

static void detach(Node *node)
{
    Node *parent = node ? node->parent : NULL;
    if (!parent)
        return;
    (void)tdelete(node, &named, compare_nodes);
    memory_clear(&node->name);
    node->parent = NULL;
    node_forget(parent, 1);
}

Node *node_of_number(uint64_t number)
{
    return number == FUSE_ROOT_NODE ? &top : (Node *)(uintptr_t)number;
}

uint64_t node_remember(Node *parent, const char *name)
{
    Node *node = find(parent, name);
    if (!node) {
        node = checked_realloc(NULL, sizeof *node);
        node->uses = 0;
        attach(node, parent, name);
    }
    node->uses++;
    return (uintptr_t)node;
}

void node_forget(Node *node, uint64_t lookups)
{
    node->uses -= lookups;
    if (node->uses > 0 || node == &top)
        return;
    detach(node);
    free(node);
}

char *node_path(const Node *node, const char *name)
{
    char *path = text_format("%s", name ? name : "");
    for (; node->parent; node = node->parent) {
        AUTO_FREE char *below = path;
        path = text_format("%s/%s", node->name, below);
    }
    if (node != &top)
        memory_clear(&path);
    return path;
}

void node_note_removal(Node *parent, const char *name)
{
    detach(find(parent, name));
}

void node_note_move(Node *parent, const char *name, Node *new_parent, const char *new_name)
{
    Node *node = find(parent, name);
    Node *replaced = find(new_parent, new_name);
    if (replaced == node)
        return;
    detach(replaced);
    detach(node);
    if (node)
        attach(node, new_parent, new_name);
}
