/* Linking and unlinking. */
#include "base/list.h"

void list_remove(struct list_link *link)
{
    struct list *list = link->list;

    if (!list)
        return;
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    list->count--;
    *link = (struct list_link){0};
}

void list_append(struct list *list, struct list_link *link)
{
    list_remove(link);
    *link = (struct list_link){.previous = list->last, .list = list};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}
