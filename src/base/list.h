/* Doubly linked lists whose links are embedded in their items. Zeroed lists and links are empty. */
#pragma once

#include "base/macros.h"

struct list_link {
    struct list_link *previous;
    struct list_link *next;
    struct list *list; /* that holds it, or NULL */
};

struct list {
    struct list_link *first;
    struct list_link *last;
    size_t count;
};

/* The first item, or NULL. */
#define LIST_FIRST_ITEM(list, type, member) \
    ((list)->first ? CONTAINER_OF((list)->first, type, member) : NULL)

/* Accepts a link that is in no list. */
void list_remove(struct list_link *link);

/* Takes the link from any list that holds it, this one included. */
void list_append(struct list *list, struct list_link *link);
