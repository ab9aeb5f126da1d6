#include "server/routes.h"

void route_stacks(Call *call)
{
    call_refuse(call, ERROR_NOT_FOUND, "this version has no such route");
}
