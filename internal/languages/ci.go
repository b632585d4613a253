package languages

import "github.com/agentfix/agentfix/internal/lang"

const (
	taskRunners = `(make|just|task|mage|mise run)( -C \S+| -\S+| \d+| \S+=\S*)* `
	lintWords   = `(lint\w*|vet|fmt|format\w*|style|docs?|spell\w*|licen[cs]e\w*|tidy|audit|bench\w*|fuzz\w*|e2e|clean|docker|image|mypy|types?|typecheck)`
)

var commonCI = lang.CI{
	Launchers: `(ba)?sh`,
	Tests: taskRunners + `((ci|unit)[:_-]?)?(tests?([:_-]\S+)?|check|unit|cover(age)?|ci)|` +
		`(run[_-]?|ci[_-]|unit[_-]?)?tests?([_-]\w+)*\.(ba)?sh|run[_-]?tests?|test$|cibuild|bats`,
	NotTests: taskRunners + `test[:_-]` + lintWords + `\S*`,
	Needless: taskRunners + `(\S*[:_-])?` + lintWords + `([:_-]\S*)?|(\w+[_-])?` + lintWords + `([_-]\w+)?\.(ba)?sh|(lint|check)$|` +
		`pre-commit|shellcheck|yamllint|actionlint|codecov|coveralls|git (?:[^c]\S*|c(lean|heckout|ommit))|gh|brew|choco|snap|sleep|sysctl|add-apt-repository|apt-key|` +
		`(apt(-get)?|dpkg|update-alternatives|locale-gen|docker(-compose)?|systemctl|service)|\S+ (--version|-V)$|(ls|pwd|env|printenv|which|uname|df|free|nproc|lscpu|whoami|tree|exit)`,
	NeedlessEnv: `\w*COLORS?\w*=|CI=|TERM=|PATH=|CODECOV`,
}
