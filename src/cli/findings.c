#include "cli/findings.h"

#include "cli/table.h"

static const struct {
    const char *name;
    Style style;
} verdicts[] = {
    [VERDICT_OK] = {"ok", STYLE_GOOD},
    [VERDICT_WARNING] = {"warning", STYLE_WARNING},
    [VERDICT_FAULT] = {"fault", STYLE_BAD},
};

void findings_add(json_t *findings, const char *check, Verdict verdict, const char *fix, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(findings, json_pack("{so ss so so}", "check", json_from_bytes(check), "status",
                                              verdicts[verdict].name, "detail", json_from_bytes(detail),
                                              "fix", json_from_bytes(verdict == VERDICT_OK ? NULL : fix)));
}

static Verdict verdict_of(const json_t *finding)
{
    Verdict verdict = VERDICT_OK;
    while (verdict < VERDICT_FAULT && !g_str_equal(verdicts[verdict].name, json_get_text(finding, "status")))
        verdict++;
    return verdict;
}

bool findings_have_fault(const json_t *findings)
{
    for (size_t index = 0; index < json_array_size(findings); index++) {
        if (verdict_of(json_array_get(findings, index)) == VERDICT_FAULT)
            return true;
    }
    return false;
}

void findings_print(const json_t *findings)
{
    g_autoptr(Table) table = table_new();
    for (size_t index = 0; index < json_array_size(findings); index++) {
        const json_t *finding = json_array_get(findings, index);
        Verdict verdict = verdict_of(finding);
        g_autofree char *fix = json_get_bytes(finding, "fix");
        table_add(table, verdicts[verdict].style, "%s", verdicts[verdict].name);
        table_take_field(table, json_get_text(finding, "check"), json_get_bytes(finding, "detail"));
        if (fix) {
            table_take(table, STYLE_PLAIN, g_strdup(""));
            table_take_field(table, "", g_strconcat("Fix: ", fix, NULL));
        }
    }
    table_print(table, stdout);
}
