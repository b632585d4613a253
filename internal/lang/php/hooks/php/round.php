<?php
// Prepares the process in which PHPUnit itself runs.

(static function () {
    $round = getenv('AGENTFIX_PHPUNIT_ROUND');
    if (!$round) {
        return;
    }
    putenv('AGENTFIX_PHPUNIT_ROUND');
    unset($_SERVER['AGENTFIX_PHPUNIT_ROUND'], $_ENV['AGENTFIX_PHPUNIT_ROUND']);

    // PHPUnit has no option to leave a file out, but it includes each only once. So the broken ones are included first, as if empty.
    $broken = file("$round.broken", FILE_IGNORE_NEW_LINES);
    if ($broken) {
        $empty = get_class(new class {
            public $context;
            public function stream_open($path, $mode, $options, &$opened) { $opened = $path; return true; }
            public function stream_read() { return ''; }
            public function stream_eof() { return true; }
            public function stream_stat() { return []; }
            public function stream_set_option() { return false; }
        });
        stream_wrapper_unregister('file');
        stream_wrapper_register('file', $empty);
        foreach ($broken as $file) {
            include_once $file;
        }
        stream_wrapper_restore('file');
    }
    register_shutdown_function(static function () use ($round) {
        file_put_contents("$round.included", implode("\n", get_included_files()));
    });
})();
