#include "output.h"

#include "ct_checks/common/coverage.h"
#include "origins/printing.h"
#include "terms/terms.h"

#include <inttypes.h>

static void print_flag(const char *name, bool value)
{
    printf("\"%s\": %s,\n", name, value ? "true" : "false");
}

/* For each: an address, whether it is on the main stack, and its counts of observers. */
static void print_pages(const struct report *report)
{
    printf("\"secret_pages\": [");
    for (unsigned n = 0; n < report->page_count; n++) {
        const struct secret_page *page = &report->pages[n];
        printf("%s[%" PRIu64 ", %s, %u]", n ? ", " : "", page->address,
               is_on_stack(report, page->address) ? "true" : "false", page->counts);
    }
    printf("]");
}

static void print_tainted_blocks(const struct report *report)
{
    const char *separator = "";
    printf("\"tainted_blocks\": [");
    for (uint32_t first = 0; first < report->table->site_count; first++) {
        if (report->tainted_blocks[first]) {
            printf("%s%u", separator, first);
            separator = ", ";
        }
    }
    printf("],\n");
}

void print_output(const struct machine *machine, struct marks *marks,
                  const struct public_values *public_values)
{
    const struct report *report = &machine->report;
    const struct plane *secret = &machine->planes[PLANE_SECRET];
    printf("{");
    print_flag("read_secret", secret->has_read_secret);
    print_flag("branched_unobserved", report->branched_in_setup || report->branched_unobserved);
    print_flag("kernel_holds_secret", secret->kernel.holds_secret);
    print_flag("kernel_obeyed_unobserved", secret->kernel.results_secret);
    bool offsets_stack = report->offset_address && is_on_stack(report, report->offset_address);
    print_flag("hides_stack_offset", offsets_stack && !report->accesses_stack);
    print_flag("classified_more", marks->classified_more);
    if (marks->kept_taint.out)
        printf("\"kept\": [%s],\n", text_close(&marks->kept_taint));
    if (machine->origins)
        print_origins(machine);
    if (machine->terms)
        terms_print(machine->terms);
    print_tainted_blocks(report);
    printf("\"secret_bits\": ");
    print_hex(stdout, marks->secret_bits, marks->secret_size);
    printf(",\n\"before_declassifying\": [%s],\n", text_close(&marks->before_declassifying));
    public_values_print(public_values, report->table);
    printf(",\n");
    print_pages(report);
    printf(",\n");
    coverage_print(report->table);
    printf(",\n");
    leaks_print(report->table);
    printf("}\n");
}
