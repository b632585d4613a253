package task

import "cmp"

// Outcome is how a turn ended.
type Outcome string

// The outcomes, which comments, the command line and the library all use.
const (
	Satisfied            Outcome = "satisfied"
	MaxIterationsReached Outcome = "max_iterations_reached"
	LimitReached         Outcome = "limit_reached"
	Unverified           Outcome = "unverified"
	GraderFailed         Outcome = "grader_failed"
	NoChange             Outcome = "no_change"
	Question             Outcome = "question"
	Planned              Outcome = "planned"
	GaveUp               Outcome = "gave_up"
	Cancelled            Outcome = "cancelled"
	Failed               Outcome = "failed"
)

// Publishes reports whether a change that ended this way goes onto a branch.
func (o Outcome) Publishes() bool {
	switch o {
	case Satisfied, MaxIterationsReached, LimitReached, Unverified, GraderFailed:
		return true
	default:
		return false
	}
}

// Result is everything that one turn produced.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// TestsPassed is true only when agentfix itself saw the suite pass on Tree.
	TestsPassed bool   `json:"tests_passed"`
	PRURL       string `json:"pr_url"`
	Branch      string `json:"branch"`
	// Claim holds the model's own words, its summary among them.
	Claim
	Plan string `json:"plan"`
	// ChangedFiles are the paths that differ between the base and Tree.
	ChangedFiles []string `json:"changed_files"`
	Usage        Usage    `json:"usage"`

	// Reason and Remedy are agentfix's words on an outcome short of Satisfied:
	// what stood in the way, and what a person can do next.
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	// Log is the tail of the command output behind Reason, if there is one.
	Log string `json:"log,omitempty"`

	// Tree is the git tree that the turn ended with. It is empty when the turn
	// changed nothing, and for a plan. Proof and Criteria describe exactly this
	// tree. With an outcome that does not publish, it holds unfinished edits.
	Tree     string      `json:"tree,omitempty"`
	Proof    *Proof      `json:"proof,omitempty"`
	Criteria []Judgement `json:"criteria,omitempty"`
	Attempts int         `json:"attempts,omitempty"`
	// UnresolvedTree stands in for Tree when an outcome that publishes left
	// conflict markers. It is never published, but a later turn can start from it.
	UnresolvedTree string `json:"unresolved_tree,omitempty"`

	// Environment says how the repository was set up and tested.
	Environment *Environment `json:"environment,omitempty"`

	// PatchFile is where the command line and the library saved a change that they did not deliver.
	PatchFile string `json:"patch_file,omitempty"`
	// WithheldPatch holds changes to protected paths, which Tree leaves out.
	WithheldPatch string `json:"withheld_patch,omitempty"`
	// BlockedHosts are those that the sandbox was refused.
	BlockedHosts []string `json:"blocked_hosts,omitempty"`
	// Notes are things that a person should know and that stopped nothing.
	Notes []string `json:"notes,omitempty"`
}

// Edits is the tree that holds the turn's edits, fit to publish or not. It is empty if there are none.
func (r Result) Edits() string { return cmp.Or(r.Tree, r.UnresolvedTree) }

// Problem is a failure that a person can act on.
type Problem struct {
	Reason string
	Remedy string
	// Log is the tail of the output that shows the failure.
	Log string
}

func (p *Problem) Error() string {
	if p.Remedy == "" {
		return p.Reason
	}
	return p.Reason + " " + p.Remedy
}
