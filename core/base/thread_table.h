/* Memory that is one thread's own, and is freed when the thread ends. */
#ifndef GEMMUX_CORE_BASE_THREAD_TABLE_H
#define GEMMUX_CORE_BASE_THREAD_TABLE_H

#include <stddef.h>

/* Sets *table, a _Thread_local pointer, to `size` bytes of zeros, and returns it; NULL if memory runs out. When the
 * thread ends, `release` is called with them unless it is NULL, and *table becomes NULL again. */
void *gemmux_thread_table_create(void **table, size_t size, void (*release)(void *table));

#endif
