package php

import "github.com/agentfix/agentfix/internal/lang"

var ciRules = lang.CI{
	Launchers:    `php|composer exec`,
	Tests:        `(simple-)?phpunit|pest|paratest|artisan test|composer( run(-script)?)? (test|phpunit|unit)\S*`,
	UsualInstall: `composer (install|update)`,
	Needless:     `phpstan|psalm|phpcs|php-cs-fixer|pint|rector|infection|composer (validate|audit|config|show|outdated|normalize|self-update)`,
	Rewrites:     lang.Rewrites{lang.Replace(`phpunit|pest`, ` --coverage-\w+(=\S+| [^-\s]\S*)?`, ``)},
}
