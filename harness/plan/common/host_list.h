/* Lists of machines, as people and Slurm write them. */
#pragma once

#include "base/strlist.h"

/* Appends the names of "a,b" or "node[01-03,7],gpu5". */
bool host_list_expand(const char *text, struct strlist *hosts, struct error *err);

/* The same, or the hosts of a file that text names, as MPI and schedulers write them. Slots are left out. */
bool host_list_read(const char *text, struct strlist *hosts, struct error *err);
