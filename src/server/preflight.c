#include "server/preflight.h"

void preflight_run(Call *call, DoneCallback done)
{
    done(call, NULL);
}
