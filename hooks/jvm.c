/* Asks the JVM for JVMTI's collection events, on the thread that has just created it. The few numbers below
 * are fixed by the specifications of JNI and JVMTI, so no JDK is needed to build this. */
#include <link.h>
#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/rebind.h"
#include "agent/core/state/thread.h"
#include "agent/core/threads/pauses.h"
#include "hooks/collectors.h"

#define JVMTI_VERSION_1 0x30010000
#define CAN_GENERATE_COLLECTION_EVENTS 0x80000000U
enum { FIRST_EVENT = 50, COLLECTION_START = 81, COLLECTION_FINISH = 82 };
/* Places in the tables of functions. */
enum { GET_ENV = 6, SET_EVENT_NOTIFICATION_MODE = 1, SET_EVENT_CALLBACKS = 121, ADD_CAPABILITIES = 141 };
/* How far into its thread's argument the launcher may keep JNI_CreateJavaVM. */
#define LAUNCHER_WORDS 8

typedef void **const *interface;

static struct sw_binding creation;
static _Atomic uint64_t began_ns;

static void on_start(interface tool)
{
    (void)tool;
    began_ns = sw_pause_begin();
}

static void on_finish(interface tool)
{
    (void)tool;
    sw_pause_end(SW_PAUSE_JVM_GC, atomic_exchange(&began_ns, 0), 0);
}

static bool subscribe(interface machine)
{
    static const uint32_t capabilities[4] = {CAN_GENERATE_COLLECTION_EVENTS};
    static void (*const callbacks[])(interface) = {[COLLECTION_START - FIRST_EVENT] = on_start,
                                                   [COLLECTION_FINISH - FIRST_EVENT] = on_finish};
    interface tool = NULL;
    int (*get_env)(interface, interface *, int) = (*machine)[GET_ENV];
    if (get_env(machine, &tool, JVMTI_VERSION_1) != 0)
        return false;
    int (*add_capabilities)(interface, const void *) = (*tool)[ADD_CAPABILITIES];
    int (*set_callbacks)(interface, const void *, int) = (*tool)[SET_EVENT_CALLBACKS];
    int (*set_mode)(interface, int, int, void *, ...) = (*tool)[SET_EVENT_NOTIFICATION_MODE];
    return add_capabilities(tool, capabilities) == 0 &&
           set_callbacks(tool, callbacks, sizeof callbacks) == 0 &&
           set_mode(tool, true, COLLECTION_FINISH, NULL) == 0 &&
           set_mode(tool, true, COLLECTION_START, NULL) == 0;
}

static int create_machine(interface *machine, void **environment, void *arguments)
{
    int error = ((__typeof__(create_machine) *)creation.real)(machine, environment, arguments);
    if (!error && sw_agent_on() && !subscribe(*machine))
        sw_note(SW_NOTE_FEATURE_OFF, "the JVM's pauses are not counted, because it refused JVMTI's events");
    return error;
}

static int rebind_if_jvm(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    const char *name = strrchr(module->dlpi_name, '/');
    if (!name || strcmp(name, "/libjvm.so") != 0)
        return 0;
    creation = (struct sw_binding){"JNI_CreateJavaVM", (void *)create_machine, NULL};
    sw_rebind((void *)module->dlpi_phdr, &creation, 1);
    return 1;
}

static void find_jvm(void)
{
    if (!creation.real && sw_agent_prepare() && sw_agent.settings.kinds[SW_INCIDENT_PAUSE].enabled)
        dl_iterate_phdr(rebind_if_jvm, NULL);
}

__attribute__((constructor)) static void find_linked_jvm(void)
{
    find_jvm();
}

/* The java launcher has looked the function up already, and hands it to the thread that will call it. */
void sw_jvm_notice(uintptr_t caller, void *argument)
{
    if (!sw_function_beside((void *)caller, "JLI_Launch"))
        return;
    find_jvm();
    void *words[LAUNCHER_WORDS];
    if (!creation.real || !sw_agent_on() || !sw_copy_checked(words, (uintptr_t)argument, sizeof words))
        return;
    for (size_t i = 0; i < LAUNCHER_WORDS; i++)
        if (words[i] == creation.real)
            ((void **)argument)[i] = (void *)create_machine;
}
