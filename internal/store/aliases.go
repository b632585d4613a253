package store

import "github.com/agentfix/agentfix/internal/run"

// These names live in package run.
type (
	Trigger = run.Trigger
	Repo    = run.Repo
	User    = run.User
	Subject = run.Subject
	Source  = run.Source
	Request = run.Request
	Intent  = run.Intent
	Run     = run.Run
	Turn    = run.Turn
)

// These names live in package run.
const (
	AnswerWindow  = run.AnswerWindow
	Labeled       = run.Labeled
	Unlabeled     = run.Unlabeled
	Closed        = run.Closed
	Reopened      = run.Reopened
	Comment       = run.Comment
	Review        = run.Review
	ReviewComment = run.ReviewComment
	CheckFinished = run.CheckFinished
	BaseMoved     = run.BaseMoved
	API           = run.API
	Installed     = run.Installed
	Moved         = run.Moved
	Removed       = run.Removed
	Uninstalled   = run.Uninstalled
	Ask           = run.Ask
	Stop          = run.Stop
	Wake          = run.Wake
)
