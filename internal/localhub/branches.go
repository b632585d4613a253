package localhub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const noCommit = "0000000000000000000000000000000000000000"

// SignedCommits is the rule, for [Repo.RejectPushes], that demands signatures.
const SignedCommits = "Commits must have verified signatures."

// Commit is a commit that a person pushes.
type Commit struct {
	// Branch defaults to the default branch.
	Branch string
	// From is the commit or branch to build on. It defaults to Branch, or to the default branch if Branch is new.
	// Naming something else for an existing branch makes a force push.
	From    string
	Message string
	// Files are written; those that start with "#!" are executable.
	Files map[string]string
	// Submodules gives the commit for each path. Their URLs belong in a .gitmodules among the Files.
	Submodules map[string]string
}

// Push is one movement of a branch. Before is empty for a new branch, and After for a deleted one.
type Push struct {
	By, Branch    string
	Before, After string
	Forced        bool
}

// Push makes a commit as a person, and returns its id.
func (r *Repo) Push(by string, commit Commit) string {
	defer r.hub.lockToChange()()
	commit.Branch = cmp.Or(commit.Branch, r.defaultBranch)
	r.commit(by, commit)
	r.recordPushes(by)
	return r.branches[commit.Branch]
}

// DeleteBranch deletes a branch, which closes the pull requests that use it.
func (r *Repo) DeleteBranch(by, branch string) {
	defer r.hub.lockToChange()()
	r.Git("update-ref", "-d", "refs/heads/"+branch)
	r.recordPushes(by)
}

// RenameBranch renames a branch. The default branch and both ends of open pull requests follow it.
func (r *Repo) RenameBranch(from, to string) {
	defer r.hub.lockToChange()()
	r.Git("branch", "--move", from, to)
	r.readBranches()
	follow := func(branch *string) {
		if *branch == from {
			*branch = to
		}
	}
	follow(&r.defaultBranch)
	for _, issue := range r.openPulls() {
		if follow(&issue.pull.Base); issue.pull.HeadRepo == r {
			follow(&issue.pull.Head)
		}
	}
}

// RejectPushes adds a ruleset that every push over HTTP breaks, with rule as its words. An empty rule removes it.
// Only [SignedCommits] can be met, by a commit that the API has signed.
func (r *Repo) RejectPushes(rule string) {
	defer r.hub.lockToChange()()
	r.rule = rule
}

// Branches maps each branch to its commit.
func (r *Repo) Branches() map[string]string {
	defer r.hub.lock()()
	return maps.Clone(r.branches)
}

// Pushes lists every movement of a branch since the repository was made.
func (r *Repo) Pushes() []Push {
	defer r.hub.lock()()
	return slices.Clone(r.pushes)
}

// File reads a file at a commit or branch.
func (r *Repo) File(rev, path string) (content string, found bool) {
	content, err := r.tryGit(nil, "cat-file", "blob", rev+":"+path)
	return content, err == nil
}

func (r *Repo) commit(by string, commit Commit) {
	var script strings.Builder
	data := func(text string) { fmt.Fprintf(&script, "data %d\n%s\n", len(text), text) }
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace

	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter %s <%[2]s@example.com> %d +0000\n", commit.Branch, by, r.hub.now().Unix())
	data(cmp.Or(commit.Message, "Change some files") + "\n")
	if parent := cmp.Or(r.branches[commit.From], commit.From, r.branches[commit.Branch], r.branches[r.defaultBranch]); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for path, content := range commit.Files {
		mode := "644"
		if strings.HasPrefix(content, "#!") {
			mode = "755"
		}
		fmt.Fprintf(&script, "M %s inline \"%s\"\n", mode, quoted(path))
		data(content)
	}
	for path, pinned := range commit.Submodules {
		fmt.Fprintf(&script, "M 160000 %s \"%s\"\n", pinned, quoted(path))
	}
	if _, err := r.tryGit(strings.NewReader(script.String()), "fast-import", "--quiet", "--force"); err != nil {
		r.hub.fatalf("%w", err)
	}
}

func (r *Repo) readBranches() {
	r.branches = map[string]string{}
	for line := range strings.Lines(r.Git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		r.branches[name] = commit
	}
}

// recordPushes compares the branches with what the hub last saw, and does what GitHub does after a push.
func (r *Repo) recordPushes(by string) {
	before := r.branches
	r.readBranches()
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(r.branches))
	slices.Sort(names)
	for _, branch := range slices.Compact(names) {
		push := Push{By: by, Branch: branch, Before: before[branch], After: r.branches[branch]}
		if push.Before == push.After {
			continue
		}
		push.Forced = push.Before != "" && push.After != "" && !r.isAncestor(push.Before, push.After)
		r.pushes = append(r.pushes, push)
		r.emit("push", by, object{
			"ref": "refs/heads/" + branch, "before": cmp.Or(push.Before, noCommit), "after": cmp.Or(push.After, noCommit),
			"created": push.Before == "", "deleted": push.After == "", "forced": push.Forced,
			"commits": []object{}, "pusher": object{"name": by},
		})
		r.updatePulls(r, push)
		if r.parent != nil {
			r.parent.updatePulls(r, push)
		}
	}
}

func (r *Repo) isAncestor(a, b string) bool {
	return r.gitSucceeds("merge-base", "--is-ancestor", a, b)
}

// resolve gives the commit that a branch or an id names, or nothing.
func (r *Repo) resolve(rev string) string {
	out, _ := r.tryGit(nil, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	return strings.TrimSpace(out)
}
