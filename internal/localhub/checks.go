package localhub

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Actions is the slug of the App behind GitHub Actions.
const Actions = "github-actions"

// Check is a check run.
type Check struct {
	ID int64
	// App is a slug. It defaults to Actions.
	App  string
	Name string
	// SHA may be given as a branch.
	SHA string
	// Conclusion is empty while it runs.
	Conclusion             string
	Title, Summary         string
	ExternalID, DetailsURL string
	Annotations            []Annotation
	// Log is the job's log. Only Actions has any.
	Log string

	startedAt time.Time
}

// Annotation is a note of a check run on some lines.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"`
	Message   string `json:"message"`
}

// Status is a commit status.
type Status struct {
	// SHA may be given as a branch.
	SHA     string
	Context string
	// State is "pending", "success", "failure" or "error".
	State       string
	Description string

	id        int64
	createdAt time.Time
}

// ReportCheck reports a check as CI does, and returns its id. It finishes the running check of that name,
// if there is one, and otherwise adds a run. An App's last check of a commit also finishes its suite,
// and for Actions the workflow run.
func (r *Repo) ReportCheck(check Check) int64 {
	defer r.hub.lockToChange()()
	check.App, check.SHA = cmp.Or(check.App, Actions), r.mustResolve(check.SHA)
	running := find(r.checks, func(other *Check) bool { return other.sameAs(&check) && other.Conclusion == "" })
	if running == nil {
		r.addCheck(&check)
		return check.ID
	}
	check.ID, check.startedAt = running.ID, running.startedAt
	*running = check
	r.emitCompletion(running)
	return check.ID
}

// ReportStatus sets a commit status.
func (r *Repo) ReportStatus(by string, status Status) {
	defer r.hub.lockToChange()()
	status.id, status.SHA, status.createdAt = r.hub.newID(), r.mustResolve(status.SHA), r.hub.now()
	r.statuses = filter(r.statuses, func(other *Status) bool { return other.SHA != status.SHA || other.Context != status.Context })
	r.statuses = append(r.statuses, &status)
	branches := each(r.branchesAt(status.SHA), func(name string) object { return object{"name": name, "commit": object{"sha": status.SHA}} })
	r.emit("status", by, r.statusJSON(&status).with(object{
		"sha": status.SHA, "name": r.fullName(), "commit": object{"sha": status.SHA}, "branches": branches,
	}))
}

// Checks lists every check run of a commit or branch, superseded ones too, oldest first.
func (r *Repo) Checks(rev string) []Check {
	defer r.hub.lock()()
	return each(r.checksOf(cmp.Or(r.branches[rev], rev)), func(check *Check) Check {
		c := *check
		c.Annotations = slices.Clone(c.Annotations)
		return c
	})
}

func (c *Check) sameAs(other *Check) bool {
	return c.App == other.App && c.Name == other.Name && c.SHA == other.SHA
}

func (r *Repo) mustResolve(rev string) string { return must(r, r.resolve(rev), "commit %q", rev) }

func (r *Repo) branchesAt(sha string) []string {
	return filter(slices.Sorted(maps.Keys(r.branches)), func(name string) bool { return r.branches[name] == sha })
}

func (r *Repo) checksOf(sha string) []*Check {
	return filter(r.checks, func(check *Check) bool { return check.SHA == sha })
}

// latestChecks leaves out the runs that a later one of the same name has replaced.
func (r *Repo) latestChecks(sha string) []*Check {
	all := r.checksOf(sha)
	return filter(all, func(check *Check) bool {
		return !slices.ContainsFunc(all, func(other *Check) bool { return other.sameAs(check) && other.ID > check.ID })
	})
}

func (r *Repo) addCheck(check *Check) {
	check.ID, check.startedAt = r.hub.newID(), r.hub.now()
	r.checks = append(r.checks, check)
	r.emit("check_run", check.App+"[bot]", object{"action": "created", "check_run": r.checkJSON(check)})
	r.emitCompletion(check)
}

func (r *Repo) emitCompletion(check *Check) {
	if check.Conclusion == "" {
		return
	}
	sender := check.App + "[bot]"
	r.emit("check_run", sender, object{"action": "completed", "check_run": r.checkJSON(check)})
	suite := r.suiteJSON(check)
	if suite["conclusion"] == nil {
		return
	}
	r.emit("check_suite", sender, object{"action": "completed", "check_suite": suite})
	if check.App == Actions {
		delete(suite, "app")
		run := suite.with(object{"name": "CI", "event": "pull_request", "check_suite_id": suite["id"], "run_attempt": 1})
		r.emit("workflow_run", sender, object{"action": "completed", "workflow_run": run, "workflow": object{"name": "CI"}})
	}
}
