// Package task holds the words that every part of agentfix shares: what was
// asked, what the model claims, what was proven and how the work ended.
// It depends on nothing, and all of its values can be stored as JSON.
package task

// Task is what one turn is asked to do. All of its text is untrusted.
type Task struct {
	// Repository is "owner/name", for display only.
	Repository string `json:"repository,omitempty"`
	// Issue is nil for work that starts from a prompt.
	Issue *Issue `json:"issue,omitempty"`
	// Instructions come from someone with write access.
	Instructions string `json:"instructions,omitempty"`
	// Workflow names a built-in or repository workflow. Empty means "work-issue".
	Workflow string `json:"workflow,omitempty"`
	// PlanOnly asks for a plan and no change.
	PlanOnly bool `json:"plan_only,omitempty"`
	// Rubric adds criteria to those of the repository and the issue.
	Rubric []string `json:"rubric,omitempty"`
	// MaxIterations caps the attempts. Zero leaves that to the repository and the operator.
	MaxIterations int `json:"max_iterations,omitempty"`

	// Kind is inherited from earlier turns, and the model cannot weaken it.
	Kind Kind `json:"kind,omitempty"`
	// ChangedTests were declared by earlier turns and need no new declaration.
	ChangedTests []ChangedTest `json:"changed_tests,omitempty"`
	// Unaccepted is set when the change so far fell short in proof or grade. It may then be handed in again unedited.
	Unaccepted bool `json:"unaccepted,omitempty"`
	// Earlier lists the run's finished turns, oldest first.
	Earlier []EarlierTurn `json:"earlier,omitempty"`
	// Feedback is what reviewers said and nobody has answered yet.
	Feedback []Feedback `json:"feedback,omitempty"`
	// FailedChecks are CI failures on the head that this turn builds on.
	FailedChecks []FailedCheck `json:"failed_checks,omitempty"`
	// PeoplesFiles were changed by people's own commits on the branch,
	// which are exempt from the scope criterion.
	PeoplesFiles []string `json:"peoples_files,omitempty"`
}

// Issue is an issue as it stood when the work was asked for, without hidden text.
type Issue struct {
	Number   int       `json:"number"`
	URL      string    `json:"url,omitempty"`
	Title    string    `json:"title"`
	Body     string    `json:"body,omitempty"`
	Author   string    `json:"author,omitempty"`
	Comments []Comment `json:"comments,omitempty"`
	Images   []Image   `json:"images,omitempty"`
}

// Comment is one message of a conversation or a review thread.
type Comment struct {
	Author string `json:"author"`
	Body   string `json:"body"`
	// Maintainer is set when the author has write access.
	Maintainer bool `json:"maintainer,omitempty"`
}

// Image is a picture attached to an issue.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// Screenshot is a picture that the model saved for reviewers. It is its word, not evidence.
type Screenshot struct {
	Name string `json:"name"`
	Image
}

// EarlierTurn is what a later turn remembers of a finished one.
type EarlierTurn struct {
	Asked   string  `json:"asked,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Summary is the plan for Planned and the question for Question.
	Summary string `json:"summary,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

// Feedback is one point from a review or from the pull request's conversation.
type Feedback struct {
	// ID is GitHub's number for the comment or review. Replies name it.
	ID int64 `json:"id"`
	Comment
	// Path is empty for anything but an inline comment.
	Path string `json:"path,omitempty"`
	// StartLine and Line are zero where they do not apply.
	StartLine int    `json:"start_line,omitempty"`
	Line      int    `json:"line,omitempty"`
	Hunk      string `json:"hunk,omitempty"`
	// Outdated means that the lines and hunk are those of Commit, not of the head.
	Outdated bool   `json:"outdated,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Thread holds the messages before this one.
	Thread []Comment `json:"thread,omitempty"`
}

// FailedCheck is a CI check that failed, with the relevant part of its log.
type FailedCheck struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	Log  string `json:"log"`
}
