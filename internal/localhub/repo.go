package localhub

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Repo is a repository, and the way to act in it as a person.
type Repo struct {
	ID int64
	// Dir is its bare git repository. Read it freely, but change it only through the hub.
	Dir string

	hub           *Hub
	owner         *User
	name          string
	formerNames   []string
	defaultBranch string
	private       bool
	archived      bool
	noDrafts      bool
	parent        *Repo
	installation  *installation
	roles         map[*User]Role
	rule          string

	branches       map[string]string
	pushes         []Push
	signed         []string
	issues         []*Issue
	comments       []*Comment
	reviews        []*Review
	reviewComments []*reviewComment
	checks         []*Check
	statuses       []*Status
	labels         []string
	// lfs has the link to each Git LFS object, by its id.
	lfs map[string]string
}

// RepoSpec describes a new repository, on which the App is installed.
type RepoSpec struct {
	// Owner, Name and DefaultBranch default to [Owner], "project" and "main".
	Owner, Name, DefaultBranch string
	// Files make the first commit; those that start with "#!" are executable. With none there is no commit.
	Files map[string]string
	// CloneOf is a git repository on this machine whose branches it starts with. Files go on top.
	CloneOf string
	// Writers get write access.
	Writers []string
	Private bool
	// NoDrafts makes it refuse draft pull requests.
	NoDrafts bool
	// NotInstalled leaves the App off it until it is installed.
	NotInstalled bool
}

// CreateRepo adds a repository.
func (h *Hub) CreateRepo(spec RepoSpec) *Repo {
	defer h.lockToChange()()
	return h.createRepo(spec)
}

func (h *Hub) createRepo(spec RepoSpec) *Repo {
	r := &Repo{
		ID: h.newID(), hub: h, owner: h.organization(cmp.Or(spec.Owner, Owner)), name: cmp.Or(spec.Name, "project"),
		defaultBranch: cmp.Or(spec.DefaultBranch, "main"), private: spec.Private, noDrafts: spec.NoDrafts,
		roles: map[*User]Role{}, lfs: map[string]string{},
	}
	if h.repoNamed(r.fullName()) != nil {
		h.fatalf("%s exists already", r.fullName())
	}
	r.roles[r.owner] = Admin
	for _, login := range spec.Writers {
		r.roles[h.user(login)] = Write
	}
	r.Dir = filepath.Join(h.options.Dir, fmt.Sprintf("%d.git", r.ID))
	r.Git("init", "--bare", "--template=", "--initial-branch="+r.defaultBranch)
	if spec.CloneOf != "" {
		r.Git("fetch", "--update-shallow", "--", spec.CloneOf, "refs/heads/*:refs/heads/*")
		r.readBranches()
	}
	if len(spec.Files) > 0 {
		r.commit(r.owner.Login, Commit{Branch: r.defaultBranch, Message: "Start the project", Files: spec.Files})
		r.readBranches()
	}
	if !spec.NotInstalled {
		r.installation = h.installation(r.owner.Login)
	}
	h.repos = append(h.repos, r)
	return r
}

// Fork copies the repository into a person's account, where the App is not installed.
func (r *Repo) Fork(by string) *Repo {
	defer r.hub.lockToChange()()
	fork := r.hub.createRepo(RepoSpec{Owner: r.hub.user(by).Login, Name: r.name, DefaultBranch: r.defaultBranch, CloneOf: r.Dir, NotInstalled: true})
	fork.parent = r
	return fork
}

// Owner is the login of the account that the repository belongs to now.
func (r *Repo) Owner() string {
	defer r.hub.lock()()
	return r.owner.Login
}

// Name is the repository's name now.
func (r *Repo) Name() string {
	defer r.hub.lock()()
	return r.name
}

// InstallationID is that of the installation that covers the repository now, or zero.
func (r *Repo) InstallationID() int64 {
	defer r.hub.lock()()
	if r.installation == nil {
		return 0
	}
	return r.installation.id
}

// Grant gives someone a role, or takes it away with None.
func (r *Repo) Grant(login string, role Role) {
	defer r.hub.lockToChange()()
	r.roles[r.hub.user(login)] = role
}

// Rename renames the repository. The former name redirects.
func (r *Repo) Rename(name string) {
	defer r.hub.lockToChange()()
	r.formerNames, r.name = append(r.formerNames, r.fullName()), name
	r.emit("repository", r.owner.Login, object{"action": "renamed"})
}

// Transfer moves the repository to another account, and into the installation there. The former name redirects.
func (r *Repo) Transfer(owner string) {
	defer r.hub.lockToChange()()
	r.moveTo(nil)
	r.formerNames, r.owner = append(r.formerNames, r.fullName()), r.hub.organization(owner)
	r.moveTo(r.hub.installation(owner))
	r.emit("repository", owner, object{"action": "transferred"})
}

// MakePublic lets anyone read the repository.
func (r *Repo) MakePublic() {
	defer r.hub.lockToChange()()
	r.private = false
}

// Archive makes the repository read-only.
func (r *Repo) Archive() {
	defer r.hub.lockToChange()()
	r.archived = true
}

func (r *Repo) fullName() string { return r.owner.Login + "/" + r.name }

func (r *Repo) role(user *User) Role { return cmp.Or(r.roles[user], None) }

func getRepo(c *call) *response { return ok(c.repoJSON(c.repo)) }

// repoJSON also tells a person what they may do in the repository.
func (c *call) repoJSON(r *Repo) object {
	repo := r.json()
	if c.token != nil && c.token.installation == nil {
		role := r.role(c.token.user)
		repo["permissions"] = object{"pull": true, "push": role.atLeast(Write), "admin": role == Admin}
	}
	return repo
}

// repoNamed finds a repository by its present name or a former one, or gives nil.
func (h *Hub) repoNamed(fullName string) *Repo {
	same := func(name string) bool { return strings.EqualFold(name, fullName) }
	return find(h.repos, func(r *Repo) bool { return same(r.fullName()) || slices.ContainsFunc(r.formerNames, same) })
}
