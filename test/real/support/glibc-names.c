// What glibc has and musl lacks, as far as Node and its C++ library name it. With this, Node's own build loads on musl.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

char __libc_single_threaded;
void *__libc_stack_end;
// libgcc has these two only under a symbol version, which musl passes over.
unsigned __cpu_model[4];
int __cpu_indicator_init(void) { return 0; }

int fcntl64(int fd, int command, long argument) { return fcntl(fd, command, argument); }
const char *gnu_get_libc_version(void) { return "2.36"; }
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
  return pthread_atfork(before, parent, child);
}
size_t __strftime_l(char *to, size_t size, const char *format, const struct tm *time) {
  return strftime(to, size, format, time);
}
unsigned arc4random(void) {
  unsigned number;
  getrandom(&number, sizeof number, 0);
  return number;
}

// Destructors of thread-local objects are not run, and a crash gets no backtrace.
int __cxa_thread_atexit_impl(void) { return 0; }
int backtrace(void) { return 0; }
void *backtrace_symbols(void) { return NULL; }
int _dl_find_object(void) { return -1; }
int getcontext(void) { return -1; }
int setcontext(void) { abort(); }
void makecontext(void) { abort(); }
