<?php

namespace Agentfix;

// Supervisor runs PHPUnit in rounds, each without what stopped the one before.
final class Supervisor
{
    const MAX_ROUNDS = 25;

    private $hooks, $args, $scratch, $log, $broken = [], $output = '';

    public function __construct(string $hooks, array $args)
    {
        $name = 'records.' . getmypid() . '.' . mt_rand();
        file_put_contents("$hooks/journal", "run $name\n", FILE_APPEND);
        $this->hooks = $hooks;
        $this->args = $args;
        $this->scratch = "$hooks/marks/$name";
        $this->log = new Log("$hooks/out/$name");
        putenv('AGENTFIX_REPORT');
        putenv("AGENTFIX_PHPUNIT_ROUND=$this->scratch");
    }

    // run returns the status to exit with. Failing tests are kept from the wrapper, so that it goes on.
    public function run(): int
    {
        $log = $this->log;
        $rest = ['id' => "the rest of PHPUnit's tests"];
        for ($round = 1; ; $round++) {
            $reds = $log->reds;
            $log->announced = null;
            $log->started = 0;
            $status = $this->runRound($rest);
            $log->endRound("The test ended its process with status $status.\n$this->output");
            $foundNone = strpos($this->output, 'No tests executed') !== false;
            if ($log->announced === null && !$foundNone) {
                $this->blameLastFile();
            }
            $complete = $foundNone || $log->announced !== null && $log->started >= $log->announced;
            if ($complete || $log->reds === $reds || $round === self::MAX_ROUNDS) {
                break;
            }
        }
        // A round may start fewer tests than it announced and still come to its summary.
        if ($complete || $log->reds === $reds && preg_match('/^\S*(OK|Tests:) /m', $this->output)) {
            $log->add($rest, 'closed');
        } else {
            $log->add($rest, 'died');
        }
        if ($log->reds > 0) {
            file_put_contents("$this->hooks/journal", 'masked ' . ($status ?: 1) . "\n", FILE_APPEND);
        }
        return $log->reds > 0 || $foundNone && $this->chosenClasses() ? 0 : $status;
    }

    private function runRound(array $rest): int
    {
        foreach (['broken' => implode("\n", $this->broken), 'included' => '', 'log' => '', 'output' => ''] as $suffix => $content) {
            file_put_contents("$this->scratch.$suffix", $content);
        }
        // Files, unlike pipes, do not wait for a server that a test has left running.
        $printed = ['file', "$this->scratch.output", 'a'];
        $process = proc_open('exec ' . implode(' ', array_map('escapeshellarg', $this->command())), [STDIN, $printed, $printed], $pipes);
        $events = fopen("$this->scratch.log", 'r');
        $output = fopen("$this->scratch.output", 'r');
        $this->output = $pending = '';
        $opened = false;
        do {
            usleep(20000);
            $state = proc_get_status($process);
            echo $text = self::readOn($output);
            $this->output = substr($this->output . $text, -4000);
            $lines = explode("\n", $pending . self::readOn($events));
            $pending = array_pop($lines);
            if ($lines && !$opened) {
                $opened = true;
                $this->log->add($rest, 'opened');
            }
            array_map([$this->log, 'read'], $lines);
        } while ($state['running']);
        return $state['signaled'] ? 128 + $state['termsig'] : $state['exitcode'];
    }

    private static function readOn($file): string
    {
        fseek($file, 0, SEEK_CUR); // Forgets that the end was reached.
        return (string) stream_get_contents($file);
    }

    private function command(): array
    {
        // Only the system knows the options that PHP itself was given.
        $whole = explode("\0", substr((string) @file_get_contents('/proc/self/cmdline'), 0, -1));
        $options = array_slice($whole, 1, max(0, count($whole) - 1 - count($this->args)));
        $args = array_slice($this->args, 1);
        $filter = $this->filter($args);
        return array_merge([PHP_BINARY], $options, [$this->args[0], '--log-teamcity', "$this->scratch.log"], $filter ? ['--filter', $filter] : [], $args);
    }

    // filter takes the command's own --filter out of its arguments, if it has to be narrowed.
    private function filter(array &$args): string
    {
        $pattern = '';
        foreach ($this->log->done as $class => $names) {
            // Naming every test would outgrow a pattern, so only the last class is taken up again.
            $pattern .= '(?!' . preg_quote("$class::", '/') . ($class === array_key_last($this->log->done) ? self::anyOf($names) . '$)' : ')');
        }
        if ($classes = $this->chosenClasses()) {
            $pattern .= '(?=([^:]*[\\\\_])?' . self::anyOf($classes) . '::)';
        }
        foreach ($pattern ? preg_grep('/^--filter(=|$)/', $args) : [] as $i => $arg) {
            $own = $arg === '--filter' ? $args[$i + 1] ?? '' : substr($arg, strlen('--filter='));
            array_splice($args, $i, $arg === '--filter' ? 2 : 1);
            $own = preg_match('/^([\/~#])(.*)\1[a-z]*$/s', $own, $inner) ? $inner[2] : $own;
            $pattern .= '(?=.*(?i:' . preg_replace('/(?<!\\\\)\//', '\/', $own) . '))';
            break;
        }
        return $pattern ? "/^$pattern/s" : '';
    }

    private static function anyOf(array $words): string
    {
        return '(' . implode('|', array_map(static function ($word) { return preg_quote($word, '/'); }, $words)) . ')';
    }

    // Whole classes are chosen, since one test may depend on another. None is, if a file may serve other classes.
    private function chosenClasses(): array
    {
        $classes = [];
        foreach (preg_grep('/\.php$/', file("$this->hooks/only", FILE_IGNORE_NEW_LINES)) as $file) {
            $classes[] = $class = basename($file, '.php');
            if (is_file($file) && !preg_match('/^(final\s+)?class\s+(\w+_)?' . preg_quote($class, '/') . '\b/m', file_get_contents($file))) {
                return [];
            }
        }
        return $classes;
    }

    // PHPUnit stops at the first file that it cannot load.
    private function blameLastFile()
    {
        $included = preg_grep('/^(?!phar:|\/usr\/)(?!.*\/vendor\/).*Test\.php$/', file("$this->scratch.included", FILE_IGNORE_NEW_LINES));
        if ($file = array_values(array_slice(array_diff($included, $this->broken), -1))[0] ?? null) {
            $this->broken[] = $file;
            $this->log->add(['id' => $file, 'path' => $file], 'broken', $this->output);
        }
    }
}
