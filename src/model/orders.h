/* The orders in which a class keeps its lists, on which searches of long ones rely. */
#pragma once

int toleration_compare(const void *a, const void *b);

/* Among equal ports, that on every address comes first. */
int host_port_compare(const void *a, const void *b);
