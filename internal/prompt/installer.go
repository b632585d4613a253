package prompt

import _ "embed"

// InstallerSystem is the installer's system prompt.
//
//go:embed templates/installer_system.md
var InstallerSystem string

// Installing is all that the installer is told. It has nothing of the issue.
type Installing struct {
	Paths []string
	// FixedSetup and FixedTests are commands that the repository has configured.
	FixedSetup, FixedTests string
	Tried                  []Tried
}

// Tried is an environment that did not work.
type Tried struct{ Config, Reason, Log string }

// Render returns the installer's first message.
func (i Installing) Render() string { return render("installing", i) }

// ProposalFailed tells the installer what came of its proposal.
func ProposalFailed(reason, log string) string {
	return render("proposal-failed", Tried{Reason: reason, Log: log})
}
