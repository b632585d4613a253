/* PROSE */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#define EACH(i) for (i = 0; i < LIMIT; i++) /* PROSE */
#define LIMIT 3
typedef struct __attribute__((packed)) { int a; } box;
static int hit_neg(int a) { return -a; }
int miss_function(void);
int miss_function(void) { return '}'; }
static const char *
hit_declares(void)
{
    int i, saved = errno;
    EACH(i) { saved += hit_neg(i); }
    return saved == 4 ? "/* kept */" : "errno changed";
}
int main(void) { errno = 7; return printf("%s %d\n", hit_declares(), __LINE__) < 0; }
