/* Linked with --wrap, this refuses a mutex that was not made at run time, as QNX does. */
#include <errno.h>
#include <pthread.h>

int __real_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes);
int __real_pthread_mutex_lock(pthread_mutex_t *mutex);

static pthread_mutex_t *_Atomic made;

int __wrap_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    made = mutex;
    return __real_pthread_mutex_init(mutex, attributes);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return mutex == made ? __real_pthread_mutex_lock(mutex) : EINVAL;
}
