#include "harness/probe/channel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "parsers/probe/probe_source.h"

enum { KEY_DIGITS = 32, MOST_ADDRESSES = 16, MOST_EVENTS = 64, READ_BYTES = 64 << 10 };

struct peer {
    int socket;
    bool listens;
    long stream;       /* -1 until it has sent the key */
    struct buf unread; /* the start of a line */
};

struct channel {
    int poller;
    char key[KEY_DIGITS + 2]; /* with its line's end */
    struct buf setting;
    char request[32];
    struct peer **peers; /* oldest first */
    size_t peer_count, capacity, strangers;
    long streams;
    struct rlimit file_limit; /* as it was */
};

static void add_peer(struct channel *channel, int socket, bool listens)
{
    struct peer *peer = xcalloc(1, sizeof *peer);
    *peer = (struct peer){ socket, listens, -1 };
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    *ARRAY_ROOM(channel->peers, channel->peer_count, channel->capacity) = peer;
    channel->strangers += !listens;
    epoll_ctl(channel->poller, EPOLL_CTL_ADD, socket, &(struct epoll_event){ EPOLLIN, { .ptr = peer } });
}

static void drop_peer(struct channel *channel, struct peer *peer)
{
    size_t at = 0;
    while (channel->peers[at] != peer)
        at++;
    memmove(channel->peers + at, channel->peers + at + 1,
            (--channel->peer_count - at) * sizeof(struct peer *));
    channel->strangers -= !peer->listens && peer->stream < 0;
    /* A keeper that has just been forked may still share the descriptor, which would keep it in the poller.
     */
    epoll_ctl(channel->poller, EPOLL_CTL_DEL, peer->socket, NULL);
    close(peer->socket);
    buf_free(&peer->unread);
    free(peer);
}

/* Listening. */

static bool listen_on(struct channel *channel, void *address, socklen_t size)
{
    int family = ((struct sockaddr *)address)->sa_family;
    int listener = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return false;
    if (family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    if (family != AF_UNIX)
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (bind(listener, address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, address, &size) != 0) {
        close(listener);
        return false;
    }
    add_peer(channel, listener, true);
    return true;
}

/* An abstract name is no file, so nothing is left behind even after SIGKILL. */
static bool listen_locally(struct channel *channel)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "benchmark_train-%016" PRIx64,
                          random_entropy());
    buf_printf(&channel->setting, ",@%s", address.sun_path + 1);
    return listen_on(channel, &address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length));
}

static bool reaches_other_machines(const struct ifaddrs *interface, bool with_ipv6)
{
    const struct sockaddr_in6 *address = (const void *)interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP) || interface->ifa_flags & IFF_LOOPBACK)
        return false;
    return address->sin6_family == AF_INET ||
           (with_ipv6 && address->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr));
}

/* Only a node can tell which of this machine's addresses it reaches, so it gets them all. */
static bool listen_on_network(struct channel *channel)
{
    struct sockaddr_in6 both = { .sin6_family = AF_INET6 };
    struct sockaddr_in old = { .sin_family = AF_INET };
    bool with_ipv6 = listen_on(channel, &both, sizeof both);
    struct ifaddrs *interfaces;
    if ((!with_ipv6 && !listen_on(channel, &old, sizeof old)) || getifaddrs(&interfaces) != 0)
        return false;
    int count = 0;
    for (const struct ifaddrs *each = interfaces; each && count < MOST_ADDRESSES; each = each->ifa_next) {
        if (!reaches_other_machines(each, with_ipv6))
            continue;
        char text[INET6_ADDRSTRLEN];
        const void *address = each->ifa_addr;
        if (each->ifa_addr->sa_family == AF_INET)
            inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text, sizeof text);
        else
            inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)address)->sin6_addr, text, sizeof text);
        buf_printf(&channel->setting, ",%s:%d", text, ntohs(with_ipv6 ? both.sin6_port : old.sin_port));
        count++;
    }
    freeifaddrs(interfaces);
    return true;
}

struct channel *channel_open(bool over_network, struct error *err)
{
    struct channel *channel = xcalloc(1, sizeof *channel);
    snprintf(channel->key, sizeof channel->key, "%016" PRIx64 "%016" PRIx64 "\n", random_entropy(),
             random_entropy());
    buf_add(&channel->setting, channel->key, KEY_DIGITS);
    getrlimit(RLIMIT_NOFILE, &channel->file_limit);
    channel_ask(channel, NULL, 0);
    channel->poller = epoll_create1(EPOLL_CLOEXEC);
    if (channel->poller >= 0 && listen_locally(channel) && (!over_network || listen_on_network(channel)))
        return channel;
    error_set(err, "cannot listen for it: %s", strerror(errno));
    channel_close(channel);
    return NULL;
}

const char *channel_setting(const struct channel *channel)
{
    return channel->setting.data;
}

int channel_descriptor(const struct channel *channel)
{
    return channel->poller;
}

/* Talking. */

/* The result of send can be ignored. A process reads its requests at every step, so the socket never fills,
 * and the next read notices a process that has gone. */
static void send_request(const struct channel *channel, const struct peer *peer)
{
    send(peer->socket, channel->request, strlen(channel->request), MSG_NOSIGNAL);
}

void channel_ask(struct channel *channel, const char *verb, long argument)
{
    snprintf(channel->request, sizeof channel->request, verb ? "%s %ld\n" : "go on\n", verb, argument);
    for (size_t i = 0; i < channel->peer_count; i++)
        if (channel->peers[i]->stream >= 0)
            send_request(channel, channel->peers[i]);
}

/* Each rank takes a descriptor, and the usual soft limit is 1,024. */
static bool allow_more_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0;
}

/* Returns whether the listener is of further use. */
static bool accept_peers(struct channel *channel, const struct peer *listener)
{
    /* Accept only a few at a time, so that their keys are read before CHANNEL_STRANGER_LIMIT closes them. */
    for (int i = 0; i < MOST_EVENTS; i++) {
        int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0)
            return (errno != EMFILE && errno != ENFILE) || allow_more_files();
        add_peer(channel, socket, false);
    }
    return true;
}

/* Returns false for a wrong key. */
static bool check_key(struct channel *channel, struct peer *peer)
{
    if (peer->unread.length < KEY_DIGITS + 1)
        return true;
    if (!memeql_sec(peer->unread.data, channel->key, KEY_DIGITS + 1))
        return false;
    buf_truncate(&peer->unread, 0);
    peer->stream = channel->streams++;
    channel->strangers--;
    send_request(channel, peer);
    return true;
}

static void pass_line(const struct peer *peer, const char *line, size_t length, channel_sink *sink,
                      void *context)
{
    char number[24];
    sink(context, number, (size_t)snprintf(number, sizeof number, line ? "%ld " : "%ld", peer->stream));
    if (line)
        sink(context, line, length);
    sink(context, "\n", 1);
}

/* Returns whether the connection stays. */
static bool read_peer(struct channel *channel, struct peer *peer, channel_sink *sink, void *context)
{
    struct buf *unread = &peer->unread;
    size_t wanted = peer->stream < 0 ? KEY_DIGITS + 1 - unread->length : READ_BYTES, before = unread->length;
    char bytes[READ_BYTES];
    ssize_t got = recv(peer->socket, bytes, wanted, 0);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    buf_add(unread, bytes, (size_t)got);
    if (peer->stream < 0)
        return check_key(channel, peer);

    char *line = unread->data, *end = unread->data + unread->length;
    for (char *at = line + before; (at = memchr(at, '\n', (size_t)(end - at))); line = ++at)
        pass_line(peer, line, (size_t)(at - line), sink, context);
    memmove(unread->data, line, (size_t)(end - line));
    buf_truncate(unread, (size_t)(end - line));
    if (unread->length <= PROBE_LINE_LIMIT)
        return true;
    pass_line(peer, unread->data, unread->length, sink, context);
    return false;
}

bool channel_read(struct channel *channel, channel_sink *sink, void *context)
{
    struct epoll_event events[MOST_EVENTS];
    int count = epoll_wait(channel->poller, events, MOST_EVENTS, 0);
    for (int i = 0; i < count; i++) {
        struct peer *peer = events[i].data.ptr;
        if (peer->listens ? accept_peers(channel, peer) : read_peer(channel, peer, sink, context))
            continue;
        if (peer->stream >= 0)
            pass_line(peer, NULL, 0, sink, context);
        drop_peer(channel, peer);
    }
    for (size_t i = 0; channel->strangers > CHANNEL_STRANGER_LIMIT;)
        if (channel->peers[i]->listens || channel->peers[i]->stream >= 0)
            i++;
        else
            drop_peer(channel, channel->peers[i]);
    return count > 0;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    while (channel->peer_count)
        drop_peer(channel, channel->peers[0]);
    if (channel->poller >= 0)
        close(channel->poller);
    setrlimit(RLIMIT_NOFILE, &channel->file_limit);
    free(channel->peers);
    buf_free(&channel->setting);
    free(channel);
}
