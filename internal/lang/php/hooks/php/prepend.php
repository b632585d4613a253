<?php
// Runs before every PHP script. It declares nothing, since PHPUnit includes it again in the processes that it isolates.

if (getenv('AGENTFIX_PHPUNIT_ROUND')) {
    require __DIR__ . '/round.php';
} elseif (
    getenv('AGENTFIX_REPORT') === dirname(__DIR__)
    && preg_match('/^(simple-)?phpunit(-[\d.]+)?(\.phar)?$/', basename($_SERVER['argv'][0] ?? ''))
    && !preg_grep('/^(-h$|install$|--(help|version|list-|(atleast|check)-version|(generate|migrate)-configuration|warm-))/', $_SERVER['argv'])
) {
    require __DIR__ . '/Log.php';
    require __DIR__ . '/Supervisor.php';
    exit((new Agentfix\Supervisor(dirname(__DIR__), $_SERVER['argv']))->run());
}
