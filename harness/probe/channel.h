/* The sockets on which the probe reaches the harness (docs/probe.md). A process finds them by name, so it
 * needs no inherited descriptor, and is heard only after it has sent the run's key. Nothing here blocks. */
#pragma once

#include "base/buffer.h"

/* Connections that have not sent the key yet. Past this, the oldest is closed. */
enum { CHANNEL_STRANGER_LIMIT = 512 };

struct channel;

/* Gets lines as parsers/probe/probe_source.h describes them. */
typedef void channel_sink(void *context, const char *bytes, size_t length);

/* `over_network`: also listens on a TCP port of every interface. Returns NULL on failure. */
struct channel *channel_open(bool over_network, struct error *err);

/* The value of BENCHMARK_TRAIN_PROBE: the key and the addresses. Borrowed. */
const char *channel_setting(const struct channel *channel);

/* A descriptor that is readable while channel_read has something to do. */
int channel_descriptor(const struct channel *channel);

/* Takes some of what has come. Returns whether there was anything. */
bool channel_read(struct channel *channel, channel_sink *sink, void *context);

/* Sends "VERB ARGUMENT" to every process, later ones too, or "go on" for a NULL verb. */
void channel_ask(struct channel *channel, const char *verb, long argument);

/* Processes that wait go on. NULL is allowed. */
void channel_close(struct channel *channel);
