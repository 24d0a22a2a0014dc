"""What only Valgrind follows: other threads, signal handlers and generated code."""

from soundness.channels import Link

# Each runs `work` on v somewhere else, and returns its result.
HOSTS = {
    "in_thread": """struct job { uint64_t (*work)(uint64_t), v; };
static void *do_job(void *p) { struct job *job = p; return (void *)job->work(job->v); }
CALLED uint64_t in_thread(uint64_t (*work)(uint64_t), uint64_t v)
{
    pthread_t thread;
    void *result;
    REQUIRE(!pthread_create(&thread, NULL, do_job, &(struct job){work, v}));
    REQUIRE(!pthread_join(thread, &result));
    return (uint64_t)result;
}""",
    "in_pool": """static struct { sem_t asked, done; uint64_t (*work)(uint64_t), v; } pool;
static void *serve(void *unused)
{
    for (;; sem_post(&pool.done)) {
        sem_wait(&pool.asked);
        pool.v = pool.work(pool.v);
    }
}
CALLED uint64_t in_pool(uint64_t (*work)(uint64_t), uint64_t v)
{
    pthread_t thread;
    if (!pool.work)
        REQUIRE(!sem_init(&pool.asked, 0, 0) && !sem_init(&pool.done, 0, 0) &&
                !pthread_create(&thread, NULL, serve, NULL));
    pool.work = work, pool.v = v;
    sem_post(&pool.asked);
    sem_wait(&pool.done);
    return pool.v;
}""",
    "in_handler": """static struct { uint64_t (*work)(uint64_t), v; } volatile handled;
static void handle(int number) { handled.v = handled.work(handled.v); }
CALLED uint64_t in_handler(uint64_t (*work)(uint64_t), uint64_t v)
{
    handled.work = work, handled.v = v;
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    return handled.v;
}""",
}

# For the links below: it fills the registers with public values until it is told to stop.
RIVAL = """static volatile int rival_turns;
static void clear_registers(int number)
{
    __asm__ volatile("xor %%ebx, %%ebx; pxor %%xmm7, %%xmm7; fldz; fstp %%st" : : : "rbx", "xmm7");
}
static void *rival(void *unused)
{
    for (rival_turns = 1; rival_turns == 1; sched_yield())
        clear_registers(0);
    return NULL;
}"""

_HELD = '«"+b"(v)|"+x"(v)|"+m"(v)»'
_EMIT = """uint8_t *code = mmap(NULL, 4096, «3|7», MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint64_t (*generated)(uint64_t) = (void *)code;
        """
_MOVE = r"\x48\x89\xf8"  # mov %rdi, %rax
_CHANGE = r"«\x48\xf7\xd0|\x48\x0f\xc8|\x48\xd1\xc0»"  # not, bswap or rol of rax

LINKS = [
    Link(
        "preempted",
        f"""pthread_t thread;
        rival_turns = 0;
        REQUIRE(!pthread_create(&thread, NULL, rival, NULL));
        while (!rival_turns)
            __asm__ volatile("«pause|nop»" : {_HELD});
        rival_turns = 2;
        pthread_join(thread, NULL);""",
    ),
    Link(
        "interrupted",
        f"""long call = SYS_kill, self = getpid();
        signal(SIGUSR2, clear_registers);
        __asm__ volatile("syscall" : "+a"(call), {_HELD}
                         : "D"(self), "S"(SIGUSR2) : "rcx", "r11", "memory");""",
    ),
    Link(
        "generated",
        rf"""{_EMIT}memcpy(code, "{_MOVE}{_CHANGE}\xc3", 7);
        REQUIRE(!mprotect(code, 4096, «5|7»));
        v = generated(v);""",
    ),
    Link(
        "regenerated",
        rf"""{_EMIT}memcpy(code, "\x90\x31\xc0\xc3", 4);
        REQUIRE(!mprotect(code, 4096, 7));
        generated(v);
        memcpy(code, "«\x90|\x66\x90»{_MOVE}{_CHANGE}\xc3\xc3", 9);
        escape(code);
        v = generated(v);""",
    ),
]
