#!/usr/bin/env php
<?php
// Written by agentfix. It runs the host's PHPUnit with the project's autoloader, and the host's libraries behind that.
require '@AUTOLOAD@';
spl_autoload_register(static function ($class) {
    for ($dir = strtr($class, '\\_', '//'); $dir !== '.' && $dir !== '/' && !class_exists($class, false); $dir = dirname($dir)) {
        if ($dir !== 'PHPUnit' && $loader = stream_resolve_include_path("$dir/autoload.php")) {
            require_once $loader;
            return;
        }
    }
});
require '@PHPUNIT@';
