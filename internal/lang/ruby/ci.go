package ruby

import "github.com/agentfix/agentfix/internal/lang"

var ciRules = lang.CI{
	Launchers:    `bundle exec`,
	Tests:        `rspec|rake$|rake( \S+)* (test|spec|default|ci)(:\S+)?|rails( \S+)* (test|spec)|ruby .*\b(test|spec)\S*\.rb`,
	UsualInstall: `bundle( install( .*)?)?$`,
	Needless:     `rubocop|standardrb|brakeman|bundler?-audit|yard|rake (rubocop|standard|lint|yard|rdoc)|bundle (config|list|update|audit)|gem (update|install( -\S+)* bundler)`,
	NeedlessEnv:  `BUNDLE_(PATH|FROZEN|DEPLOYMENT)=|BUNDLE_GEMFILE=(Gemfile)?$|COVERAGE=`,
}
