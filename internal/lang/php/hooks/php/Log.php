<?php

namespace Agentfix;

// Log turns PHPUnit's TeamCity log into records. Every version writes that one while the tests run.
final class Log
{
    // PHPUnit logs these as failures, but passes their tests unless it is told otherwise.
    const RISKY = '/^(This test (did not perform|printed|does not|executed|is not expected|is annotated|has no)|Test code or tested code)/';

    public $reds = 0;
    // The names of the tests that have started in any round, by their classes.
    public $done = [];
    // How many tests this round announced, if it got that far, and how many it started.
    public $announced, $started;

    private $file, $running, $settled, $suiteFile = '';

    public function __construct(string $file)
    {
        $this->file = $file;
    }

    public function add(array $test, string $outcome, string $message = '')
    {
        $this->reds += (int) in_array($outcome, ['failed', 'broken']);
        $record = json_encode($test + compact('outcome', 'message'), JSON_INVALID_UTF8_SUBSTITUTE);
        file_put_contents($this->file, "$record\n", FILE_APPEND);
    }

    public function read(string $line)
    {
        if (!preg_match('/^##teamcity\[(\w+)/', $line, $event)) {
            return;
        }
        preg_match_all("/ (\w+)='((?:[^|']++|\|.)*+)'/", $line, $pairs);
        $fields = array_combine($pairs[1], array_map(static function ($value) {
            return strtr($value, ['||' => '|', "|'" => "'", '|n' => "\n", '|r' => "\r", '|[' => '[', '|]' => ']']);
        }, $pairs[2]));
        preg_match('/^php_qn:\/\/(.*?)::\\\\([^:]*)/', $fields['locationHint'] ?? '', $location);
        switch ($event[1]) {
            case 'testCount':
                $this->announced = (int) $fields['count'];
                break;
            case 'testSuiteStarted':
                $this->suiteFile = $location[1] ?? $this->suiteFile;
                break;
            case 'testStarted':
                $this->start($location[1] ?? '', $location[2] ?? '', $fields['name']);
                break;
            case 'testFailed':
                $this->fail($fields);
                break;
            case 'testIgnored':
                $this->settle('skipped', $fields['message'] ?? '');
                break;
            case 'testFinished':
                $this->settled || $this->settle('passed', '');
                $this->running = null;
        }
    }

    // endRound fails the test that was running when PHPUnit ended.
    public function endRound(string $message)
    {
        $this->settle('failed', $message);
        $this->running = null;
    }

    private function start(string $path, string $class, string $name)
    {
        $this->started++;
        $this->settled = false;
        $this->running = null;
        // PHPUnit makes up a test for each class or data provider that it cannot use.
        if (preg_match('/^PHPUnit.Framework.\w+TestCase$/', $class)) {
            return;
        }
        $this->done[$class][] = $name;
        $short = substr(strrchr("\\$class", '\\'), 1);
        $this->running = ['id' => ltrim("$class::$name", ':'), 'name' => [$short, explode(' with data set ', $name)[0]], 'path' => $path];
        $this->add($this->running, 'started');
    }

    private function fail(array $fields)
    {
        $message = ($fields['message'] ?? '') . "\n" . ($fields['details'] ?? '');
        if (preg_match(self::RISKY, $message)) {
            return;
        }
        if (isset($fields['expected'], $fields['actual'])) {
            $message .= "\nExpected: {$fields['expected']}\nActual: {$fields['actual']}";
        }
        if ($this->running) {
            $this->settle('failed', $message);
        } else {
            $this->add(['id' => $this->suiteFile ?: $fields['name'], 'path' => $this->suiteFile], 'broken', $message);
        }
    }

    private function settle(string $outcome, string $message)
    {
        if ($this->running) {
            $this->settled = true;
            $this->add($this->running, $outcome, $message);
        }
    }
}
