/* The records of a TensorBoard event file: their frames and checksums (TensorFlow's record_writer.h), and the
 * scalars in them (TensorBoard's event.proto, summary.proto and tensor.proto). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A record is its length and that length's checksum, the event, and the event's checksum. */
enum { EVENT_HEADER_SIZE = 12, EVENT_FOOTER_SIZE = 4 };

/* Reads EVENT_HEADER_SIZE bytes. Returns false if they are no header. */
bool event_header_read(const char *bytes, uint64_t *event_size);

/* Zero-initialise it, and free `scalars` after the last event. Tags point into the event's bytes. */
struct event {
    double time, step;
    bool starts_writing; /* a writer has opened the file, or a session has started */
    struct scalar {
        const char *tag;
        size_t tag_length;
        double value;
    } * scalars;
    size_t count, capacity;
};

/* Reads `size` bytes and the footer after them. Returns false if they are damaged. */
bool event_read(const char *bytes, size_t size, struct event *event);

/* The tag of the first scalar in these first bytes of a file, which the caller frees; or NULL. */
char *event_first_tag(const char *bytes, size_t length);

/* Whether a folder, given from the run's own, is one that add_scalars makes for this tag: "loss_train" or
 * "loss/train" for "loss". */
bool folder_extends_tag(const char *folder, const char *tag, size_t tag_length);
