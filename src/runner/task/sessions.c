/* A task's terminals and tunnels. Each is a child of the runner (runner/session/session.h). */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/session/session.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/plan.h"
#include "wire/pod.h"

enum {
    SESSION_LIMIT = 512,
};

/* Until then, the owner counts as one of the task's processes. */
static void owner_left(void *context)
{
    Supervisor *supervisor = context;
    supervisor->sessions.owner = 0;
    exits_process_ended(supervisor, (ExitStatus){.known = true});
}

static void on_owner_overdue(void *context)
{
    Supervisor *supervisor = context;
    logs_note(&supervisor->logs, "no terminal has come for this job; ending it");
    owner_left(supervisor);
}

static void write_stacks(const void *supervisor, Buffer *capture)
{
    health_write_stacks(supervisor, capture);
}

static void start_session(void *context, int connection, SessionRole role)
{
    Supervisor *supervisor = context;
    Sessions *sessions = &supervisor->sessions;
    Failure failure;
    if (sessions->processes.count >= SESSION_LIMIT) {
        (void)fail(&failure, 0, "it has %d terminals and tunnels open; close some", SESSION_LIMIT);
        session_refuse(connection, &failure);
        return;
    }
    SessionSetting setting = {
        .plan = supervisor->plan,
        .snapshot = buffer_bytes(&supervisor->snapshot),
        .facts = &supervisor->facts,
        .limits = &supervisor->limits,
        .runner = getpid(),
        .is_owner = role == SESSION_OWNER && sessions->patience.running,
        .is_link = role == SESSION_LINK,
        .write_stacks = write_stacks,
        .context = supervisor,
    };
    pid_t pid = fork();
    if (pid >= 0 && (role == SESSION_GUEST || role == SESSION_VIEWER))
        process_list_add(&sessions->guests, pid == 0 ? getpid() : pid);
    if (pid == 0)
        session_serve(connection, &setting);
    if (pid < 0) {
        (void)fail(&failure, errno, "cannot start a process");
        session_refuse(connection, &failure);
        return;
    }
    process_list_add(&sessions->processes, pid);
    if (setting.is_link)
        process_list_add(&sessions->links, pid);
    if (role == SESSION_VIEWER)
        process_list_add(&sessions->viewers, pid);
    if (setting.is_owner) {
        sessions->owner = pid;
        timer_stop(&supervisor->loop, &sessions->patience);
    }
}

bool sessions_invite_peers(Supervisor *supervisor, Buffer *member, Failure *failure)
{
    if (!message_number(supervisor->plan, PLAN_PEER_SESSIONS))
        return true;
    Bytes gang = message_bytes(supervisor->plan, PLAN_GANG);
    Door *door = door_new(&supervisor->loop, start_session, supervisor);
    supervisor->sessions.door = door;
    bool is_open_to_all = message_number(supervisor->plan, PLAN_OPEN_PORT) ||
                          (gang.size > 0 && !message_number(gang, GANG_IS_LOCAL));
    if (!door_listen_on_network(door, !is_open_to_all))
        return fail(failure, errno, "cannot listen for the other tasks");
    message_add_bytes(member, MEMBER_DOOR, door_description(door));
    return true;
}

static void open_door(Supervisor *supervisor, Buffer *running)
{
    Sessions *sessions = &supervisor->sessions;
    if (!sessions->door)
        sessions->door = door_new(&supervisor->loop, start_session, supervisor);
    door_listen_in_folder(sessions->door, supervisor->facts.scratch);
    bool has_port =
        message_number(supervisor->plan, PLAN_OPEN_PORT) && door_listen_on_network(sessions->door, false);
    door_admit(sessions->door);
    /* A port that is there for the peers alone is not the server's way in. */
    Bytes rest = door_description(sessions->door);
    unsigned tag = 0;
    for (Bytes field; message_next(&rest, &tag, &field);)
        if (tag != RUNNING_PORT || has_port)
            message_add_bytes(running, tag, field);
    message_add_text(running, RUNNING_ADDRESS, getenv(POD_ADDRESS_VARIABLE));
}

void sessions_begin(Supervisor *supervisor, Buffer *running)
{
    Sessions *sessions = &supervisor->sessions;
    supervisor->limits.sampler.sessions = &sessions->processes;
    open_door(supervisor, running);
    int64_t patience = message_number(supervisor->plan, PLAN_OWNER_PATIENCE);
    if (patience <= 0)
        return;
    supervisor->living_processes++;
    sessions->patience = (Timer){.handler = on_owner_overdue, .context = supervisor};
    timer_start(&supervisor->loop, &sessions->patience, delay_of_milliseconds(patience));
}

void sessions_child_ended(Supervisor *supervisor, pid_t pid)
{
    process_list_remove(&supervisor->sessions.processes, pid);
    process_list_remove(&supervisor->sessions.links, pid);
    process_list_remove(&supervisor->sessions.guests, pid);
    process_list_remove(&supervisor->sessions.viewers, pid);
    if (pid == supervisor->sessions.owner)
        owner_left(supervisor);
}

void sessions_find_job_processes(const Supervisor *supervisor, ProcessList *found)
{
    const Sessions *sessions = &supervisor->sessions;
    AUTO_PROCESS_LIST all = {0};
    AUTO_PROCESS_LIST of_guests = {0};
    find_task_processes(supervisor->pid, &all);
    for (size_t index = 0; index < sessions->guests.count; index++)
        process_find_descendants(sessions->guests.pids[index], &of_guests);
    for (size_t index = 0; index < all.count; index++) {
        pid_t pid = all.pids[index];
        if (!process_list_holds(&sessions->processes, pid) && !process_list_holds(&sessions->guests, pid) &&
            !process_list_holds(&of_guests, pid))
            process_list_add(found, pid);
    }
}

void sessions_end(Supervisor *supervisor)
{
    Sessions *sessions = &supervisor->sessions;
    door_close(sessions->door);
    sessions->door = NULL;
    timer_stop(&supervisor->loop, &sessions->patience);
    process_list_signal(&sessions->processes, SIGTERM);
    process_list_signal(&sessions->processes, SIGCONT);
}

void sessions_clear(Sessions *sessions)
{
    process_list_clear(&sessions->processes);
    process_list_clear(&sessions->links);
    process_list_clear(&sessions->guests);
    process_list_clear(&sessions->viewers);
}
