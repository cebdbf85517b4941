/* The probe of mutex.h: takes each kind of lock, and looks at its fields. */
#include "agent/core/glibc/mutex.h"

#include <semaphore.h>
#include <string.h>

#include "agent/core/base/real.h"
#include "agent/core/glibc/rebind.h"

/* No sanitizer wraps this function, so it leads to the library that has glibc's own locks. */
SW_REAL_SLOT(pthread_mutexattr_setrobust);

static int absent(void)
{
    return -1;
}

static void *own_function(const char *name)
{
    return sw_function_beside(sw_real_function(&sw_real_pthread_mutexattr_setrobust), name) ?: (void *)absent;
}

#define OWN(name) ((__typeof__(name) *)own_function(#name))

static bool mutex_holds(int tid)
{
    __typeof__(pthread_mutex_lock) *lock = OWN(pthread_mutex_lock), *unlock = OWN(pthread_mutex_unlock);
    static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    return sw_mutex_is_free_and_plain(&plain) && !lock(&plain) && sw_mutex_word(&plain) &&
           sw_mutex_owner(&plain) == tid && !unlock(&plain) && sw_mutex_is_free_and_plain(&plain) &&
           !sw_mutex_owner(&plain) && (sw_mutex_kind(&nested) & SW_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE &&
           !lock(&nested) && !sw_mutex_is_nested(&nested) && !lock(&nested) && sw_mutex_is_nested(&nested) &&
           !unlock(&nested) && !unlock(&nested);
}

static bool mutex_kinds_hold(void)
{
    __typeof__(pthread_mutex_init) *init = OWN(pthread_mutex_init);
    pthread_mutexattr_t attributes = {0};
    static pthread_mutex_t mutex;
    if (OWN(pthread_mutexattr_setpshared)(&attributes, PTHREAD_PROCESS_SHARED) || init(&mutex, &attributes) ||
        (sw_mutex_kind(&mutex) & (SW_MUTEX_SHARED | SW_MUTEX_ROBUST_OR_PRIORITY)) != SW_MUTEX_SHARED)
        return false;
    /* An emulator may have no robust mutexes. */
    return OWN(pthread_mutexattr_setrobust)(&attributes, PTHREAD_MUTEX_ROBUST) || init(&mutex, &attributes) ||
           sw_mutex_kind(&mutex) & SW_MUTEX_ROBUST;
}

static bool rwlock_holds(int tid)
{
    __typeof__(pthread_rwlock_unlock) *unlock = OWN(pthread_rwlock_unlock);
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    return !OWN(pthread_rwlock_rdlock)(&lock) && sw_rwlock_word(&lock) == 1U << SW_RWLOCK_READER_SHIFT &&
           !unlock(&lock) && !OWN(pthread_rwlock_wrlock)(&lock) && sw_rwlock_writer(&lock) == tid &&
           sw_rwlock_word(&lock) == (SW_RWLOCK_WRITER | SW_RWLOCK_WRITE_PHASE) && !unlock(&lock);
}

static pthread_once_t once = PTHREAD_ONCE_INIT, while_running;

static void look_at_once(void)
{
    while_running = once;
}

static bool once_holds(void)
{
    return !OWN(pthread_once)(&once, look_at_once) && while_running & SW_ONCE_RUNNING && once == SW_ONCE_DONE;
}

static bool int_is_set(const void *object, size_t offset)
{
    int word;
    memcpy(&word, (const char *)object + offset, sizeof word);
    return word;
}

static bool sharing_holds(int shared)
{
    static sem_t semaphore;
    static pthread_barrier_t barrier;
    pthread_barrierattr_t attributes = {0};
    return !OWN(sem_init)(&semaphore, shared, 1) &&
           int_is_set(&semaphore, SW_SEMAPHORE_SHARED_OFFSET) == shared &&
           !OWN(pthread_barrierattr_setpshared)(&attributes, shared) &&
           !OWN(pthread_barrier_init)(&barrier, &attributes, 1) &&
           int_is_set(&barrier, SW_BARRIER_SHARED_OFFSET) == shared;
}

bool sw_lock_fields_hold(void)
{
    int tid = (int)SW_SYSCALL(gettid);
    return mutex_holds(tid) && mutex_kinds_hold() && rwlock_holds(tid) && once_holds() &&
           sharing_holds(PTHREAD_PROCESS_PRIVATE) && sharing_holds(PTHREAD_PROCESS_SHARED);
}
