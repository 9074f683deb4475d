/* What the system says that its processor is. */
#pragma once

/* Never NULL. The caller frees it. */
char *processor_name(void);
