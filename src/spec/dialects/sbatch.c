/* sbatch scripts as a dialect. */
#include "spec/dialects/dialect.h"
#include "spec/sbatch_dialect.h"

static bool translate(Translation *translation, GError **error)
{
    g_autoptr(SbatchScript) script = sbatch_script_read(translation->path, translation->text, error);
    if (!script || !sbatch_apply(script, translation->arguments, translation->spec, error))
        return false;
    for (guint index = 0; index < script->warnings->len; index++)
        g_ptr_array_add(translation->warnings, g_strdup(script->warnings->pdata[index]));
    return true;
}

const Dialect sbatch_dialect = {.is_script = is_sbatch_script, .translate = translate};
